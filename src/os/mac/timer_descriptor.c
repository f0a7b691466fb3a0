#include "os/unix/timer_descriptor.h"

#include <sys/event.h>
#include <uv.h>

int ph_timer_descriptor_open(void) {
    return kqueue();
}

void ph_timer_descriptor_set(int fd, uint64_t due_ns) {
    uint64_t now_ns = uv_hrtime();
    struct kevent change = {.filter = EVFILT_TIMER,
                            .flags = EV_ADD | EV_ONESHOT,
                            .fflags = NOTE_NSECONDS | NOTE_CRITICAL, /* or the system delays it, to save power */
                            .data = (intptr_t)(due_ns > now_ns ? due_ns - now_ns : 1)};
    kevent(fd, &change, 1, NULL, 0, NULL);
}

bool ph_timer_descriptor_take(int fd) {
    struct kevent rung;
    return kevent(fd, NULL, 0, &rung, 1, &(struct timespec){0}) > 0;
}
