/* What the store keeps of a world's room. These calls block; see world/store.h. */
#pragma once

#include "base/event.h"
#include "session/world_binding.h"
#include "world/claim.h"
#include "world/grants.h"

/* Free `grants` in the end. */
typedef struct {
    bool has_binding;
    ph_world_binding binding;
    char server[PH_SERVER_BYTES]; /* where its room last was, unless that was inside a member; or empty */
    ph_grants grants;
    bool has_versions;
    ph_claim_news news;    /* of a host's folder */
    bool had_another_code; /* it has been shared before, under a code that is not on this machine */
} ph_room_record;

typedef struct {
    ph_claim_options save; /* with no path, `save.world` says which world it is */
    const ph_shares *shares;
    const char *game; /* a recipe's name, or empty */
    bool new_code;
} ph_room_founding;

/* For a host: the save's world, with the code that it had, or with a new one. */
int ph_room_record_for_host(ph_store *store, const ph_room_founding *founding, ph_room_record *record, ph_error *error);
/* What a host must know before it gives out the invite. */
void ph_room_record_report(const ph_events *events, const ph_room_record *record);
/* PH_ERR_NOT_FOUND if it has had no room. */
int ph_room_record_for_world(ph_store *store, const ph_hash *world, ph_room_record *record, ph_error *error);
/* Finding none is no error. */
int ph_room_record_for_code(ph_store *store, const ph_code *code, ph_room_record *record, ph_error *error);
/* Stores the world binding and its world, and loads the rest. */
int ph_room_record_file(ph_store *store, ph_room_record *record, ph_error *error);
int ph_room_record_note_server(ph_store *store, const ph_hash *world, const char *server, ph_error *error);
