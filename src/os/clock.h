/* The wall clock, for records that others read. Time-outs use the loop's clock. */
#pragma once

#include <stdint.h>

uint64_t ph_unix_ms(void);
