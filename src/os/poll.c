#include "os/poll.h"

#include <stdio.h>
#include <stdlib.h>

void ph_poll_init(uv_loop_t *loop, uv_poll_t *poll, uv_os_sock_t socket, void *data) {
    int status = uv_poll_init_socket(loop, poll, socket);
    if (status) {
        fprintf(stderr, "porthole: cannot watch a descriptor: %s\n", uv_strerror(status));
        abort();
    }
    poll->data = data;
}
