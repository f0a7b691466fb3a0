/* One try at reaching one member with no link to talk through, by knocks in the room's record. For room/ alone.
 *
 * First the main sockets are tried. Each side opens its NAT for the other's address and says so, and sends a packet
 * that arrives only once the other has said the same. Where that cannot work or does not, the two punch in rounds, as
 * they would through a relay. */
#pragma once

#include "room/room.h"
#include "wire/dht_record.h"

typedef enum {
    PH_KNOCKING_RESTING,
    PH_KNOCKING_UNANSWERED,
    PH_KNOCKING_ANSWERED, /* it knocks at us too, so it is there */
} ph_knocking_state;

typedef struct {
    ph_room *room;
    ph_node_id node;
    ph_knocking_state state;
    ph_knock knock; /* ours, unless resting */
    ph_nat_kind their_nat;
    uint64_t due_ms;  /* of the next try that nothing prompts */
    uint64_t rest_ms; /* until which nothing prompts one */
    uint64_t started_ms, answered_ms, opened_ms;
    uint64_t publish_ms; /* from when our knock belongs in the record */
    uint64_t stamp;      /* of its entry, as last seen */
} ph_knocking;

/* `theirs` is NULL for a member who has no entry. True, once, when a try that was answered has failed. */
bool ph_knocking_tend(ph_knocking *knocking, const ph_dht_entry *ours, const ph_dht_entry *theirs);
/* Call it before the memory goes. */
void ph_knocking_stop(ph_knocking *knocking);
/* Why an answered try failed. */
int ph_knocking_explain(const ph_knocking *knocking, const char *who, ph_error *error);
