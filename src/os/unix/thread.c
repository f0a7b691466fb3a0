#include "os/thread.h"

#include <uv.h>

bool ph_thread_start(void (*run)(void *context), void *context) {
    uv_thread_t thread;
    if (uv_thread_create(&thread, run, context))
        return false;
    pthread_detach(thread);
    return true;
}
