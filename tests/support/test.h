/* What every unit test includes: cmocka, and random numbers that follow from a seed. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* A test function without cmocka's unused argument. */
#define TEST(name) static void name(void **state __attribute__((unused)))

/* The next number after *seed, which it advances. */
uint64_t test_random(uint64_t *seed);
/* A number from 0 to bound - 1. */
uint64_t test_random_below(uint64_t *seed, uint64_t bound);
void test_random_bytes(uint64_t *seed, void *out, size_t len);
