/* The parts of a SERVER: "host", "host:port" or an http(s):// URL. */
#pragma once

#include "base/addr.h"
#include "directory/invite.h"

typedef struct {
    const char *scheme;       /* "http://", "https://" or "" */
    char host[PH_HOST_BYTES]; /* in lower case, without brackets */
    uint16_t port;            /* as given, else the scheme's or Porthole's own */
    bool port_given;
    char path[PH_SERVER_BYTES]; /* empty, or from its first slash to before its last */
} ph_server_name;

bool ph_server_name_split(ph_server_name *name, const char *text);
/* The URL of `route`, such as "/health", at a valid SERVER. The caller frees it. */
char *ph_server_url(const char *server, const char *route);
