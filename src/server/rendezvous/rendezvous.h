/* A rendezvous's state, and what it does with each request. No I/O. */
#pragma once

#include "server/service/journal.h"
#include "server/service/settings.h"

/* Reservations that one address may hold for one peer; a further one ends the oldest. */
#define PH_SLOTS_PER_PEER 4
#define PH_MAX_CANDIDATES_PER_RECORD 32
#define PH_MAX_PEER_RECORD_BYTES 4096

typedef struct ph_rendezvous ph_rendezvous;

/* One connection. The owner fills in the first three, zeroes the rest, and keeps it in one place. */
typedef struct {
    void *handle;
    ph_addr addr, local;
    struct ph_slot *slot; /* while it holds a reservation */
} ph_rendezvous_client;

typedef struct {
    void (*send)(void *context, ph_rendezvous_client *to, ph_bytes frame);
    /* Calls ph_rendezvous_gone. */
    void (*hang_up)(void *context, ph_rendezvous_client *client);
    /* From here on the two are a circuit. */
    void (*bridge)(void *context, ph_rendezvous_client *source, ph_rendezvous_client *target);
} ph_rendezvous_actions;

typedef struct {
    uint64_t registrations, discoveries, reservations, circuits, rejected, expired;
    size_t namespaces, records, slots, in_flight;
    bool draining;
} ph_rendezvous_figures;

/* `settings` and `journal` must outlive it. */
ph_rendezvous *ph_rendezvous_new(const ph_service_settings *settings, const ph_journal *journal,
                                 const ph_rendezvous_actions *actions, void *context);
/* Every client must be gone. */
void ph_rendezvous_free(ph_rendezvous *rendezvous);
void ph_rendezvous_restore(ph_rendezvous *rendezvous, ph_rows rows, ph_bytes key, ph_bytes value, uint64_t now_ms);

/* Appends the reply, if there is one. False hangs up. */
bool ph_rendezvous_request(ph_rendezvous *rendezvous, ph_rendezvous_client *from, ph_bytes frame, uint64_t now_ms,
                           ph_buf *reply);
void ph_rendezvous_gone(ph_rendezvous *rendezvous, ph_rendezvous_client *client);
void ph_rendezvous_circuit_ended(ph_rendezvous *rendezvous);
/* Sends the notice to every reservation, and refuses new ones and circuits. */
void ph_rendezvous_drain(ph_rendezvous *rendezvous, ph_bytes notice);
void ph_rendezvous_prune(ph_rendezvous *rendezvous, uint64_t now_ms);
ph_rendezvous_figures ph_rendezvous_count(const ph_rendezvous *rendezvous);
