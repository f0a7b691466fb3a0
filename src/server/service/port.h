/* A service's TCP port: length-prefixed frames in, replies out in order, and limits on connections and on silence. */
#pragma once

#include "io/conn.h"
#include "server/service/settings.h"

typedef struct ph_port ph_port;
typedef struct ph_caller ph_caller;

/* A frame must arrive whole within the first, and the next must start within the second. */
#define PH_PORT_FRAME_MS 15000
#define PH_PORT_IDLE_MS 300000
/* An address may have this many connections for each request of its quota. Loopback has no such limit. */
#define PH_PORT_CONNECTIONS_PER_QUOTA 4

typedef struct {
    /* Appends a frame to *reply, or nothing. False hangs up, after the earlier replies. */
    bool (*request)(void *context, ph_caller *caller, ph_bytes frame, ph_buf *reply);
    /* Its end, whatever the cause. May be NULL. */
    void (*gone)(void *context, ph_caller *caller);
} ph_port_callbacks;

/* The settings must outlive the port. */
int ph_port_open(uv_loop_t *loop, const ph_service_settings *settings, const ph_port_callbacks *callbacks,
                 void *context, ph_port **port, ph_error *error);
/* Hangs up on every caller. NULL is fine. */
void ph_port_close(ph_port *port);
ph_addr ph_port_addr(const ph_port *port);
size_t ph_port_callers(const ph_port *port);

const ph_addr *ph_caller_addr(const ph_caller *caller);
ph_addr ph_caller_local_addr(const ph_caller *caller);
/* A place for the service's own pointer. */
void **ph_caller_data(ph_caller *caller);
/* It may now be silent for as long as it lives. */
void ph_caller_keep(ph_caller *caller);
/* A frame that it did not ask for. */
void ph_caller_send(ph_caller *caller, ph_bytes frame);
/* Gives away the connection, with what it has sent beyond the present frame. The caller still counts against the limits
 * until it is hung up. */
ph_conn *ph_caller_detach(ph_caller *caller);
/* Calls `gone` and frees it. Not for the caller whose request is being served. */
void ph_caller_hang_up(ph_caller *caller);
