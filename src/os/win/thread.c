#include "os/thread.h"

#include <uv.h>

bool ph_thread_start(void (*run)(void *context), void *context) {
    uv_thread_t thread;
    return uv_thread_create(&thread, run, context) == 0 && uv_thread_detach(&thread) == 0;
}
