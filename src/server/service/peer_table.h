/* Peers' signed records in groups: a tracker's worlds, or a rendezvous's namespaces. It holds the rules that the two
 * share: bindings, replays, expiry and limits. No I/O. */
#pragma once

#include "base/sorted.h"
#include "server/address_counts.h"
#include "server/service/bindings.h"
#include "server/service/settings.h"

#include <sys/queue.h>

#define PH_MAX_WORLD_ID_BYTES 64
/* An address may create this many groups for each request of its quota. */
#define PH_GROUPS_PER_QUOTA 4

/* A world id, after a network id where there is one. Unused bytes are zero. */
typedef struct {
    uint8_t len, bytes[PH_NODE_ID_BYTES + PH_MAX_WORLD_ID_BYTES];
} ph_scope;

/* False if the world id is empty or too long. `network` may be NULL. */
bool ph_scope_make(ph_scope *scope, const ph_node_id *network, ph_bytes world);

static inline ph_bytes ph_scope_bytes(const ph_scope *scope) {
    return (ph_bytes){scope->bytes, scope->len};
}

typedef struct ph_group {
    ph_scope scope;
    ph_sorted members;
    ph_addr creator;
    uint64_t active_ms;
    void *listing; /* the owner's. A group that has one stays when its last record goes */
    TAILQ_ENTRY(ph_group) empty_entry;
} ph_group;

typedef struct ph_record {
    TAILQ_ENTRY(ph_record) entry;
    ph_group *group;
    ph_binding *binding;
    uint64_t signed_ms, arrived_ms;
    ph_addr source;
    uint32_t generation, len;
    uint8_t data[]; /* the owner's */
} ph_record;

typedef struct {
    ph_node_id id;
    ph_record *record;
    uint32_t subnet; /* a hash, here so that a sample can be drawn without touching the records */
} ph_group_member;

static inline const ph_group_member *ph_group_members(const ph_group *group) {
    return group->members.items;
}

typedef struct {
    /* A record came, went, or got other data. Either may be NULL. */
    void (*changed)(void *context, ph_group *group);
    /* The group is about to go: free its listing. */
    void (*dropped)(void *context, ph_group *group);
} ph_peer_table_callbacks;

typedef struct {
    const ph_service_settings *settings;
    const ph_journal *journal;
    ph_rows rows;
    const ph_peer_table_callbacks *callbacks;
    void *context;
    ph_bindings bindings;
    ph_map groups;
    ph_address_counts creators;
    TAILQ_HEAD(, ph_record) records; /* the oldest first */
    TAILQ_HEAD(, ph_group) empty;    /* the longest empty first */
    uint64_t record_count, record_bytes, expired;
} ph_peer_table;

/* What a peer has signed, and where that came from. */
typedef struct {
    ph_scope scope;
    ph_node_id id;
    const uint8_t *key;
    uint64_t signed_ms;
    ph_addr source;
    ph_bytes proof; /* what ph_peer_table_row gives back after a restart */
} ph_peer_statement;

typedef enum {
    PH_PEER_TABLE_OK,
    PH_PEER_TABLE_STALE,
    PH_PEER_TABLE_MISMATCH,
    PH_PEER_TABLE_NO_MORE_GROUPS,
    PH_PEER_TABLE_GROUP_FULL,
} ph_peer_table_verdict;

/* `settings` and `journal` must outlive it, and it must stay where it is. */
void ph_peer_table_init(ph_peer_table *peers, const ph_service_settings *settings, const ph_journal *journal,
                        ph_rows rows, const ph_peer_table_callbacks *callbacks, void *context);
/* Tells the journal nothing. */
void ph_peer_table_free(ph_peer_table *peers);

/* The binding's and the replay's verdict, which both of the next two need first. A statement no newer than the stored
 * one gets that one's source. */
ph_peer_table_verdict ph_peer_table_judge(const ph_peer_table *peers, ph_peer_statement *statement);
ph_peer_table_verdict ph_peer_table_put(ph_peer_table *peers, const ph_peer_statement *statement, ph_bytes data,
                                        uint64_t now_ms);
void ph_peer_table_leave(ph_peer_table *peers, const ph_peer_statement *statement, uint64_t now_ms);
/* Reads a journal's row. */
bool ph_peer_table_row(ph_bytes value, ph_bytes *proof, ph_addr *source, uint64_t *arrived_ms);

static inline ph_group *ph_peer_table_find(const ph_peer_table *peers, const ph_scope *scope) {
    return ph_map_get(&peers->groups, scope);
}

const ph_record *ph_group_record(const ph_group *group, const ph_node_id *id);
/* An empty group, for a listing that has no records. NULL past a limit. */
ph_group *ph_peer_table_add_group(ph_peer_table *peers, const ph_scope *scope, const ph_addr *creator, uint64_t now_ms);
void ph_peer_table_drop(ph_peer_table *peers, ph_group *group, uint64_t now_ms);

/* Cheap; call it before every read. */
void ph_peer_table_expire(ph_peer_table *peers, uint64_t now_ms);
/* Also forgets bindings, and listings that have been empty for `listing_ttl_seconds`. */
void ph_peer_table_prune(ph_peer_table *peers, uint64_t now_ms);
