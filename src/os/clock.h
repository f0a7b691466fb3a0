/* The wall clock, for records that others read. Time-outs use the loop's clock. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

uint64_t ph_unix_ms(void);
bool ph_local_time(uint64_t unix_ms, struct tm *local);
