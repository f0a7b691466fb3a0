/* A line: one of Nodera's carriers, its authenticated TCP or its encrypted relay circuit, carrying whole frames. */
#pragma once

#include "io/conn.h"
#include "wire/carrier.h"

typedef struct ph_line ph_line;

/* Each comes from the loop, and may close the line. */
typedef struct {
    /* The peer has proven the key. On a circuit the id is the one that was given, and there is no route. */
    void (*ready)(void *context, const ph_answer *peer);
    void (*frame)(void *context, ph_bytes frame);
    void (*drained)(void *context);
    void (*ended)(void *context);
} ph_line_callbacks;

/* What the pointers lead to must outlive it. */
typedef struct {
    const ph_keypair *keypair;
    ph_node_id self;
    const char *route;
    bool is_circuit;
    ph_node_id peer; /* of a circuit */
} ph_line_config;

/* Takes the connection, which may still be connecting. Whatever has been written to it goes first. */
ph_line *ph_line_new(uv_loop_t *loop, ph_conn *conn, const ph_line_config *config, const ph_line_callbacks *callbacks,
                     void *context);
/* What has been sent still goes out. NULL is fine. */
void ph_line_close(ph_line *line);
void ph_line_hand_over(ph_line *line, const ph_line_callbacks *callbacks, void *context);
/* A peer that leaves 24 MiB unread loses its line. */
void ph_line_send(ph_line *line, ph_bytes frame);
size_t ph_line_backlog(const ph_line *line);
ph_addr ph_line_address(const ph_line *line);

/* For a connection that is handed to a line at once. */
extern const ph_conn_callbacks ph_line_placeholder;
