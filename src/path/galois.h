/* Arithmetic in the field of 256 elements, modulo x^8 + x^4 + x^3 + x^2 + 1. For the loop's thread only. */
#pragma once

#include "base/bytes.h"

/* `divisor` is not 0. */
uint8_t ph_galois_divide(uint8_t dividend, uint8_t divisor);
/* Adds `factor` times each byte of `part` to the byte of `sum` in the same place. */
void ph_galois_add(uint8_t *sum, uint8_t factor, ph_bytes part);
