/* Watching a socket of our own making, or on Unix any descriptor. */
#pragma once

#include <uv.h>

/* libuv refuses only a descriptor that is closed or watched already, or when the kernel has no memory left. Each of
 * those ends the process. */
void ph_poll_init(uv_loop_t *loop, uv_poll_t *poll, uv_os_sock_t socket, void *data);
