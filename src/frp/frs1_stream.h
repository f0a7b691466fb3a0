/* frp-sh's reliable byte stream over UDP: go-back-N, with an optional shared key. No I/O. */
#pragma once

#include "base/queue.h"
#include "wire/frs1.h"

#define PH_FRS1_WINDOW 32
#define PH_FRS1_SEND_BYTES (256 << 10)
#define PH_FRS1_RECEIVE_BYTES (1 << 20)

typedef enum {
    PH_FRS1_OPEN,
    PH_FRS1_CLOSED, /* by either side; `input` may still hold bytes */
    PH_FRS1_KEY_MISMATCH,
    PH_FRS1_SILENT,
} ph_frs1_state;

typedef struct {
    ph_frs1_state state;
    ph_queue input;  /* the user consumes it */
    ph_queue output; /* the user appends up to ph_frs1_room */

    void (*send)(void *context, ph_bytes datagram);
    void *context;
    bool keyed, finishing, fin_sent;
    uint8_t key[32];
    uint32_t oldest, next, expected;
    struct {
        uint8_t flags;
        uint16_t len;
        uint8_t payload[PH_FRS1_MAX_PAYLOAD_BYTES];
    } window[PH_FRS1_WINDOW];
    uint64_t repeat_ms, keepalive_ms, heard_ms, give_up_ms;
} ph_frs1;

/* `passphrase` may be NULL. */
void ph_frs1_init(ph_frs1 *stream, const char *passphrase, void (*send)(void *context, ph_bytes datagram),
                  void *context, uint64_t now_ms);
void ph_frs1_free(ph_frs1 *stream);

size_t ph_frs1_room(const ph_frs1 *stream);
/* Closes, after what has been written. */
void ph_frs1_finish(ph_frs1 *stream, uint64_t now_ms);
/* Whether a frame from another address is the peer's, as far as its numbers and its seal can show. */
bool ph_frs1_fits(const ph_frs1 *stream, const ph_frs1_frame *frame);
void ph_frs1_on_frame(ph_frs1 *stream, const ph_frs1_frame *frame, uint64_t now_ms);
/* Sends what is due. Call it after each of the above, and at the deadline that it returns. */
uint64_t ph_frs1_poll(ph_frs1 *stream, uint64_t now_ms);
