/* One try at entering a room: connect, take the challenge, answer it. */
#pragma once

#include "directory/room_client.h"
#include "io/conn.h"
#include "wire/room.h"

/* What a member shows the server. Attempts keep the ticket and the stretched password up to date. */
typedef struct {
    char server[PH_SERVER_BYTES], room_id[PH_ROOM_ID_BYTES];
    ph_keypair room_key, node_key;
    ph_node_id node;
    bool create;
    char *password; /* or NULL */
    bool password_stretched;
    uint8_t salt[PH_ROOM_SALT_BYTES], password_key[32], ticket[PH_ROOM_PROOF_BYTES];
} ph_room_credentials;

typedef struct ph_room_attempt ph_room_attempt;

/* One of these is called, once, from the loop; the attempt is then gone. */
typedef struct {
    /* Take `conn` with ph_conn_hand_over and ph_conn_resume. */
    void (*entered)(void *context, ph_conn *conn, const ph_room_entry *entry, uint64_t rtt_ms);
    void (*failed)(void *context, const ph_error *error);
} ph_room_attempt_callbacks;

/* `credentials` and `callbacks` must outlive it. */
ph_room_attempt *ph_room_attempt_new(uv_loop_t *loop, ph_room_credentials *credentials, const ph_addr *addrs,
                                     size_t count, uint64_t connect_timeout_ms,
                                     const ph_room_attempt_callbacks *callbacks, void *context);
/* Gives up. NULL is fine. */
void ph_room_attempt_close(ph_room_attempt *attempt);
/* Once it has answered the challenge, the server may already have replaced the member's older connection. */
bool ph_room_attempt_has_answered(const ph_room_attempt *attempt);
