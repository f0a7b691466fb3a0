/* The signed statements that make up a world: its identity, the head of each version, and countersignatures.
 * No I/O; safe on any thread. The structs own no memory, so they can be copied. */
#pragma once

#include "world/hash.h"
#include "world/play.h"

#define PH_WORLD_NAME_BYTES 128
#define PH_WORLD_FILES_BYTES 512
#define PH_STATEMENT_MAX_BYTES 1024
#define PH_HEAD_MAX_PORTS 32
#define PH_HEAD_MAX_SETTLED 16
#define PH_SETTLED_ID_BYTES 8
/* Far above any real count, and low enough that adding to one never overflows a signed number. */
#define PH_HEAD_MAX_COUNT ((1ULL << 53) - 1)

/* A statement as it was signed, signature included: what is stored and sent. */
typedef struct {
    size_t len;
    uint8_t data[PH_STATEMENT_MAX_BYTES];
} ph_statement;

static inline ph_bytes ph_statement_bytes(const ph_statement *statement) {
    return (ph_bytes){statement->data, statement->len};
}

/* The id is Nodera's hash of a random seed, the owner's key and the time, so it proves who the owner is. */
typedef struct {
    ph_hash id;
    char name[PH_WORLD_NAME_BYTES]; /* cleaned */
    /* Empty for a save that is a folder. For one that is a file: its name, and then those of the files that belong with
     * it, with "/" between them. */
    char files[PH_WORLD_FILES_BYTES];
    uint8_t owner[PH_KEY_BYTES];
    uint64_t created_ms;
    ph_statement identity; /* empty for a world of Nodera's, which has only an id and a name */
} ph_world;

void ph_world_found(ph_world *world, const char *name, const ph_keypair *owner, uint64_t now_ms);
void ph_world_found_on_files(ph_world *world, const char *name, const char *files, const ph_keypair *owner,
                             uint64_t now_ms);
/* False unless it is well formed and signed by its owner. */
bool ph_world_decode(ph_world *world, ph_bytes identity);

typedef struct {
    bool udp;
    uint16_t port;
} ph_head_port;

/* The room in which a version was made. */
typedef struct {
    uint32_t present; /* keys in the room, the author's included; 0 outside a room */
    size_t port_count;
    ph_head_port ports[PH_HEAD_MAX_PORTS];
} ph_head_room;

typedef struct {
    ph_hash id; /* of the signed bytes. In hex, this is the `version` of events */
    ph_hash world;
    ph_hash parent;  /* none in a world's first version */
    uint64_t number; /* the parent's plus 1; the first is 1 */
    ph_hash root;    /* Nodera's manifest root */
    ph_hash list;    /* the table of the piece list's pages */
    /* The root that it would have without its files' times and permissions: the same for the same files. */
    ph_hash content;
    uint64_t bytes; /* of the archive */
    uint32_t pieces, files;
    uint64_t created_ms; /* by the author's clock: shown, and never used to order versions */
    ph_rank rank;
    ph_head_room room;
    ph_play play;
    ph_hash restores; /* the earlier version whose content somebody put back on top of the parent; or none */
    size_t settled_count;
    uint8_t settled[PH_HEAD_MAX_SETTLED][PH_SETTLED_ID_BYTES]; /* the starts of forks' ids that it decides against */
    uint8_t author[PH_KEY_BYTES];
    ph_statement statement;
} ph_head;

/* Fills in `author`, `statement` and `id` from the other fields. */
void ph_head_sign(ph_head *head, const ph_keypair *author);
/* False unless it is well formed and signed by its author. Whether the author may host is the caller's question. */
bool ph_head_decode(ph_head *head, ph_bytes statement);
/* The same without checking the signature, for a head that was checked before it was stored. */
bool ph_head_decode_trusted(ph_head *head, ph_bytes statement);
/* Above 0 if `a` is the newer: by rank, then number, then id. */
int ph_head_compare(const ph_head *a, const ph_head *b);

/* "I hold this version whole, and have hashed it." */
typedef struct {
    ph_hash version;
    uint8_t key[PH_KEY_BYTES];
    uint8_t signature[PH_SIGNATURE_BYTES];
} ph_countersignature;

ph_countersignature ph_countersign(const ph_hash *version, const ph_keypair *holder);
bool ph_countersignature_valid(const ph_countersignature *countersignature);
