#include "os/poll.h"

#include <stdio.h>
#include <stdlib.h>

void ph_poll_init(uv_loop_t *loop, uv_poll_t *poll, int fd, void *data) {
    int status = uv_poll_init(loop, poll, fd);
    if (status) {
        fprintf(stderr, "porthole: cannot watch a descriptor: %s\n", uv_strerror(status));
        abort();
    }
    poll->data = data;
}
