/* Who is in the session and who is its gateway. Gossip is only ever a hint: it adds members that then have to make
 * themselves heard, and never overrides what a member said of itself. */
#include "base/text.h"
#include "mesh/internal.h"

#define UNHEARD_MS 20000 /* for a member that only gossip has named */
#define DOUBT_MS 4000    /* for a member that another has reported gone, where silence counts at all */
#define INTRODUCTIONS_PER_SECOND 2
#define INTRODUCTION_BURST 32
/* The epoch grows by one for each lost gateway. Taking any number would let one peer pin it at the maximum. */
#define MAX_EPOCH_STEP 1000000

static ph_mesh_member *self(const ph_mesh *mesh) {
    return &mesh->members[0];
}

static bool is_gateway(const ph_mesh *mesh) {
    return ph_node_id_equal(&mesh->gateway, ph_mesh_id(mesh));
}

ph_mesh_member *ph_membership_find(const ph_mesh *mesh, const ph_node_id *id) {
    for (size_t i = 0; i < mesh->member_count; i++)
        if (ph_node_id_equal(&mesh->members[i].contender.id, id))
            return &mesh->members[i];
    return NULL;
}

static void take_key(ph_mesh_member *member, const ph_peer_entry *entry) {
    member->has_key = entry->public_key.data && ph_key_raw(entry->public_key);
    if (member->has_key)
        memcpy(member->key, entry->public_key.data, sizeof member->key);
}

static void describe(ph_mesh_member *member, const ph_peer_entry *entry) {
    const ph_caps *caps = &entry->caps;
    member->contender =
        (ph_contender){entry->peer, entry->bootstrap,
                       ph_election_weight(caps->cores, caps->memory_bytes, caps->latency_ms, caps->reliability_bits)};
    member->caps = *caps;
    member->caps.raw = (ph_bytes){0};
    take_key(member, entry);
    ph_text_clean(member->route, sizeof member->route, entry->route);
    ph_text_clean(member->client, sizeof member->client, entry->client_version);
}

/* Stock peers overwrite the entries that they have with these, and let only a member with a key validate. So each key
 * goes on as it came, and our own entry has none. */
static ph_peer_entry entry_of(const ph_mesh_member *member) {
    return (ph_peer_entry){.peer = member->contender.id,
                           .route = ph_text_bytes(member->route),
                           .caps = member->caps,
                           .bootstrap = member->contender.bootstrap,
                           .public_key = {member->key, member->has_key ? sizeof member->key : 0},
                           .client_version = ph_text_bytes(member->client)};
}

void ph_membership_start(ph_mesh *mesh) {
    mesh->members = ph_alloc(mesh->style.max_members * sizeof *mesh->members);
    mesh->member_count = 1;
    describe(self(mesh), &(ph_peer_entry){.peer = mesh->profile.id,
                                          .route = ph_text_bytes(mesh->config.route ? mesh->config.route : ""),
                                          .caps = mesh->profile.caps,
                                          .bootstrap = mesh->config.always_on && !mesh->style.stock_peers,
                                          .client_version = ph_text_bytes(mesh->profile.product_version)});
    self(mesh)->first_hand = self(mesh)->heard = true;
    mesh->gateway = mesh->profile.id;
}

/* Only members that we hear are named, or the dead would be passed around for ever. An entry with no key at second hand
 * may have lost it on the way, and would wipe it at stock peers. */
static bool is_passed_on(const ph_mesh *mesh, const ph_mesh_member *member) {
    return member->heard && (member->first_hand || member->has_key || !mesh->style.stock_peers);
}

/* To one peer, or to all. */
static void send_update(ph_mesh *mesh, ph_peer *to, bool full) {
    ph_peer_entry *entries = ph_alloc(mesh->member_count * sizeof *entries);
    size_t count = 0;
    for (size_t i = 0; i < (full ? mesh->member_count : 1); i++)
        if (is_passed_on(mesh, &mesh->members[i]))
            entries[count++] = entry_of(&mesh->members[i]);
    ph_membership_update update = {.epoch = mesh->epoch, .gateway = mesh->gateway, .members = {entries, count}};
    if (to)
        ph_peer_send(to, &ph_kind_membership_update, &update);
    else
        ph_mesh_broadcast(mesh, &ph_kind_membership_update, &update, NULL);
    free(entries);
}

static void elect(ph_mesh *mesh) {
    const ph_mesh_member *winner = self(mesh);
    for (const ph_mesh_member *member = winner + 1; member < mesh->members + mesh->member_count; member++)
        if ((member->heard || mesh->style.stock_peers) &&
            ph_election_beats(&member->contender, &winner->contender, (uint64_t)mesh->epoch))
            winner = member;
    bool was_gateway = is_gateway(mesh);
    mesh->gateway = winner->contender.id;
    if (is_gateway(mesh) && !was_gateway) {
        ph_mesh_broadcast(mesh, &ph_kind_gateway_claim,
                          &(ph_gateway_claim){.gateway = mesh->gateway, .epoch = mesh->epoch}, NULL);
        mesh->changed = true;
    }
}

/* In a room everyone links to everyone, so all can work the gateway out, and merged halves cannot disagree. */
static void members_changed(ph_mesh *mesh) {
    mesh->changed = true;
    if (!mesh->style.stock_peers)
        elect(mesh);
}

static void take_epoch(ph_mesh *mesh, int64_t epoch, const ph_node_id *gateway) {
    if (epoch < mesh->epoch || epoch - mesh->epoch > MAX_EPOCH_STEP)
        return;
    mesh->epoch = epoch;
    if (mesh->style.stock_peers)
        mesh->gateway = *gateway;
    else
        elect(mesh);
}

/* A full table makes room for a member that is here by dropping one that is known only by gossip. NULL if there is
 * none. */
static ph_mesh_member *add(ph_mesh *mesh, const ph_peer_entry *entry, bool present) {
    ph_mesh_member *member = mesh->member_count < mesh->style.max_members ? &mesh->members[mesh->member_count++] : NULL;
    for (size_t i = 1; !member && present && i < mesh->member_count; i++)
        if (!mesh->members[i].heard)
            member = &mesh->members[i];
    if (member) {
        *member = (ph_mesh_member){.seen_ms = mesh->now_ms};
        describe(member, entry);
    }
    return member;
}

static void say_goodbye(ph_mesh *mesh, const ph_node_id *who, const char *reason) {
    ph_mesh_broadcast(mesh, &ph_kind_peer_goodbye,
                      &(ph_peer_goodbye){.who = *who, .epoch = mesh->epoch, .reason = ph_text_bytes(reason)}, NULL);
}

void ph_membership_lose(ph_mesh *mesh, const ph_node_id *id, const char *reason) {
    ph_mesh_member *member = ph_membership_find(mesh, id);
    if (!member || member == self(mesh))
        return;
    ph_node_id lost = *id;
    bool heard = member->heard;
    *member = mesh->members[--mesh->member_count];
    if (heard)
        say_goodbye(mesh, &lost, reason);
    mesh->changed |= heard;
    if (ph_node_id_equal(&lost, &mesh->gateway)) {
        mesh->epoch++;
        elect(mesh);
        if (!mesh->style.stock_peers)
            send_update(mesh, NULL, false); /* for those who still have the old gateway */
    }
}

/* What a connected peer says of itself. */
static void take_own_entry(ph_peer *peer, const ph_peer_entry *entry) {
    ph_mesh *mesh = peer->mesh;
    ph_mesh_member *member = ph_membership_find(mesh, &peer->id);
    if (member == self(mesh) || (!member && !(member = add(mesh, entry, true))))
        return;
    bool is_new = !member->first_hand;
    describe(member, entry);
    member->first_hand = member->heard = true;
    member->seen_ms = mesh->now_ms;
    if (is_new)
        members_changed(mesh);
}

static void take_gossiped_entry(ph_mesh *mesh, const ph_peer_entry *entry) {
    const ph_mesh_config *config = &mesh->config;
    ph_mesh_member *member = ph_membership_find(mesh, &entry->peer);
    if (member && !member->first_hand && !member->has_key)
        take_key(member, entry);
    if (member)
        return;
    bool introduce = config->introduce && entry->route.len && !ph_mesh_find(mesh, &entry->peer);
    if (introduce && !ph_rate_take(&mesh->introductions, 1, INTRODUCTIONS_PER_SECOND, INTRODUCTION_BURST, mesh->now_ms))
        return;
    member = add(mesh, entry, false);
    if (member && introduce)
        config->introduce(config->context, &entry->peer, member->route);
}

void ph_membership_join(ph_peer *peer) {
    ph_peer_entry entry = entry_of(self(peer->mesh));
    ph_peer_send(peer, &ph_kind_peer_join, &entry);
}

static void on_join(void *context, ph_peer *peer, const ph_message *message) {
    ph_mesh *mesh = context;
    const ph_peer_entry *entry = ph_as_peer_join(message);
    const uint8_t *key = ph_key_raw(entry->public_key);
    if ((key && memcmp(key, peer->key, PH_KEY_BYTES) != 0) || !ph_peer_may_be_answered(peer))
        return;
    take_own_entry(peer, entry);
    /* A room's newcomer joins every member, and one list is enough. */
    send_update(mesh, peer, mesh->style.stock_peers || is_gateway(mesh));
}

static void on_update(void *context, ph_peer *peer, const ph_message *message) {
    ph_mesh *mesh = context;
    const ph_membership_update *update = ph_as_membership_update(message);
    for (size_t i = 0; i < PH_MIN(update->members.count, 2 * mesh->style.max_members); i++) {
        const ph_peer_entry *entry = &update->members.items[i];
        if (ph_node_id_equal(&entry->peer, &peer->id))
            take_own_entry(peer, entry);
        else
            take_gossiped_entry(mesh, entry);
    }
    take_epoch(mesh, update->epoch, &update->gateway);
}

static void on_claim(void *context, ph_peer *peer, const ph_message *message) {
    const ph_gateway_claim *claim = ph_as_gateway_claim(message);
    if (ph_peer_is_member(peer))
        take_epoch(context, claim->epoch, &claim->gateway);
}

static void on_keep_alive(void *context, ph_peer *peer, const ph_message *message PH_UNUSED) {
    ph_mesh *mesh = context;
    ph_mesh_member *member = ph_membership_find(mesh, &peer->id);
    if (member) {
        member->heard = true;
        member->seen_ms = mesh->now_ms;
    }
}

static void on_goodbye(void *context, ph_peer *peer, const ph_message *message) {
    ph_mesh *mesh = context;
    const ph_node_id *who = &((const ph_peer_goodbye *)message->body)->who;
    ph_mesh_member *member = ph_membership_find(mesh, who);
    uint64_t limit_ms = mesh->style.silence_ms;
    if (ph_node_id_equal(who, &peer->id) || (member && !member->heard && ph_peer_is_member(peer)))
        ph_membership_lose(mesh, who, "goodbye");
    else if (member && limit_ms && ph_peer_is_member(peer) && mesh->now_ms + DOUBT_MS > limit_ms)
        member->seen_ms = PH_MIN(member->seen_ms, mesh->now_ms + DOUBT_MS - limit_ms);
}

const ph_handler ph_membership_handlers[] = {{&ph_kind_peer_join, on_join},
                                             {&ph_kind_membership_update, on_update},
                                             {&ph_kind_gateway_claim, on_claim},
                                             {&ph_kind_peer_goodbye, on_goodbye},
                                             {&ph_kind_session_keep_alive, on_keep_alive},
                                             {0}};

static void drop_the_silent(ph_mesh *mesh) {
    for (size_t i = mesh->member_count; i-- > 1;) {
        ph_mesh_member *member = &mesh->members[i];
        uint64_t limit_ms = member->heard ? mesh->style.silence_ms : UNHEARD_MS;
        if (!limit_ms || mesh->now_ms - member->seen_ms <= limit_ms)
            continue;
        ph_peer *peer = member->heard ? ph_mesh_find(mesh, &member->contender.id) : NULL;
        if (peer)
            ph_peer_expel(peer);
        ph_membership_lose(mesh, &member->contender.id, "heartbeat-timeout");
    }
}

/* Ticks come a little early or late, and a period of one tick must not skip every other one. */
static bool is_due(uint64_t *due_ms, uint64_t period_ms, uint64_t now_ms) {
    if (!period_ms || now_ms < *due_ms)
        return false;
    *due_ms = now_ms + period_ms - period_ms / 10;
    return true;
}

void ph_membership_tick(ph_mesh *mesh) {
    drop_the_silent(mesh);
    if ((is_due(&mesh->update_due_ms, mesh->style.update_ms, mesh->now_ms) || mesh->changed) &&
        (is_gateway(mesh) || (mesh->changed && mesh->style.stock_peers)))
        send_update(mesh, NULL, true);
    mesh->changed = false;
    if (is_due(&mesh->keep_alive_due_ms, mesh->style.keep_alive_ms, mesh->now_ms))
        ph_mesh_broadcast(mesh, &ph_kind_session_keep_alive,
                          &(ph_keep_alive){.from = mesh->profile.id, .sequence = ++mesh->keep_alives}, NULL);
}

void ph_membership_leave(ph_mesh *mesh) {
    say_goodbye(mesh, ph_mesh_id(mesh), "goodbye");
}

const ph_node_id *ph_mesh_gateway(const ph_mesh *mesh) {
    return &mesh->gateway;
}

int64_t ph_mesh_epoch(const ph_mesh *mesh) {
    return mesh->epoch;
}

size_t ph_mesh_member_count(const ph_mesh *mesh) {
    return mesh->member_count;
}
