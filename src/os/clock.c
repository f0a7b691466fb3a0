#include "os/clock.h"

#include <uv.h>

uint64_t ph_unix_ms(void) {
    uv_timeval64_t now;
    uv_gettimeofday(&now);
    return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_usec / 1000;
}

bool ph_local_time(uint64_t unix_ms, struct tm *local) {
    return localtime_r(&(time_t){(time_t)(unix_ms / 1000)}, local) != NULL;
}
