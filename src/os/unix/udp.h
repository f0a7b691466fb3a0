/* Linux and macOS open a UDP socket alike, and each has its own way to move datagrams. */
#pragma once

#include "os/udp.h"

struct ph_udp {
    uv_poll_t poll;
    int fd; /* -1 once closed */
    sa_family_t family;
    uint16_t port;
    const ph_udp_callbacks *callbacks;
    void *context;
};

typedef struct {
    _Alignas(struct cmsghdr) uint8_t bytes[160];
} ph_udp_control;

static inline void ph_udp_add_control(struct msghdr *message, int level, int type, const void *value, size_t len) {
    struct cmsghdr *c = (struct cmsghdr *)(void *)((uint8_t *)message->msg_control + message->msg_controllen);
    *c = (struct cmsghdr){.cmsg_len = CMSG_LEN(len), .cmsg_level = level, .cmsg_type = type};
    memcpy(CMSG_DATA(c), value, len);
    message->msg_controllen += CMSG_SPACE(len);
}

/* Each system has its own of these two, and of ph_udp_send. */
void ph_udp_set_native_options(int fd, int flags);
void ph_udp_on_readable(uv_poll_t *poll, int status, int events);
