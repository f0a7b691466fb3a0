/* Threads that nobody joins, so that the process can exit without them. */
#pragma once

#include <stdbool.h>

/* False if the system has no thread to give. */
bool ph_thread_start(void (*run)(void *context), void *context);
