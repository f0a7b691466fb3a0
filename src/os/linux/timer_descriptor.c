#include "os/unix/timer_descriptor.h"

#include <sys/timerfd.h>
#include <unistd.h>

int ph_timer_descriptor_open(void) {
    return timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC);
}

void ph_timer_descriptor_set(int fd, uint64_t due_ns) {
    enum { NS_PER_S = 1000000000 };
    struct itimerspec when = {.it_value = {(time_t)(due_ns / NS_PER_S), (long)(due_ns % NS_PER_S)}};
    timerfd_settime(fd, TFD_TIMER_ABSTIME, &when, NULL);
}

bool ph_timer_descriptor_take(int fd) {
    uint64_t times;
    return read(fd, &times, sizeof times) > 0;
}
