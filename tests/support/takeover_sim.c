#include "support/takeover_sim.h"

#include "support/test.h"

#define LINK_TIMEOUT_MS 60000

static uint64_t below(sim_room *room, uint64_t bound) {
    return test_random_below(&room->seed, bound);
}

static size_t index_of(const sim_room *room, const sim_member *member) {
    return (size_t)(member - room->members);
}

static bool reaches(const sim_member *a, const sim_member *b) {
    return a->alive && b->alive && a->network == b->network;
}

static bool reaches_server(const sim_room *room, const sim_member *member) {
    return room->server_up && member->alive && member->network == 0;
}

void sim_init(sim_room *room, size_t count, uint64_t seed) {
    *room = (sim_room){.seed = seed, .count = count, .server_up = true, .snapshot_every_ms = 10000};
    for (size_t i = 0; i < count; i++) {
        sim_member *member = &room->members[i];
        test_random_bytes(&room->seed, &member->core.id, sizeof member->core.id);
        member->offer = i == 0 ? PH_OFFER_EAGER : PH_OFFER_STANDBY;
        member->clock_offset_ms = below(room, 1ULL << 40);
        member->clock_percent = 100;
    }
}

static void snapshot(sim_room *room, sim_member *member, uint64_t epoch) {
    ph_tip version = {.epoch = PH_MAX(epoch, member->base.epoch), .number = member->base.number + 1};
    test_random_bytes(&room->seed, version.id, sizeof version.id);
    if (room->storage.snapshot)
        room->storage.snapshot(room->storage.context, index_of(room, member), &version);
    member->base = version;
    member->unsaved = false;
    if (ph_tip_compare(&version, &member->newest) > 0)
        member->newest = version;
}

static void copy_newest(sim_room *room, const sim_member *from, sim_member *to) {
    if (ph_tip_compare(&from->newest, &to->newest) <= 0)
        return;
    if (room->storage.copy)
        room->storage.copy(room->storage.context, index_of(room, from), index_of(room, to), &from->newest);
    to->newest = from->newest;
}

void sim_start(sim_room *room, size_t index) {
    sim_member *member = &room->members[index];
    if (member->unsaved)
        snapshot(room, member, 0);
    ph_node_id id = member->core.id;
    member->core = ph_takeover_start(&id, member->stored_epoch);
    member->core.self.offer = member->offer;
    member->alive = true;
}

void sim_kill(sim_room *room, size_t index) {
    sim_member *member = &room->members[index];
    if (reaches_server(room, member))
        member->seen = PH_SEEN_CLOSED;
    member->alive = member->game_runs = member->has_server = false;
    member->game_up_ms = 0;
    memset(member->links, 0, sizeof member->links);
}

void sim_quit(sim_room *room, size_t index) {
    sim_member *member = &room->members[index];
    if (member->unsaved)
        snapshot(room, member, member->core.self.epoch);
    for (sim_member *other = room->members; other < room->members + room->count; other++) {
        if (!reaches(member, other) || !member->links[index_of(room, other)].up)
            continue;
        copy_newest(room, member, other);
        other->links[index].up = false;
        ph_takeover_goodbye(&other->core, &member->core.id);
    }
    sim_kill(room, index);
}

/* Each side believes in the connection until it has been silent for 20 s, or is reset. */
static void step_server(sim_room *room, sim_member *member) {
    if (reaches_server(room, member) && (member->has_server || below(room, 4) == 0)) {
        member->has_server = true;
        member->server_contact_ms = room->now_ms;
        member->seen = PH_SEEN_HERE;
    } else if (!room->server_up || room->now_ms - member->server_contact_ms >= PH_TAKEOVER_LOST_MS) {
        member->has_server = false;
        if (member->seen == PH_SEEN_HERE && room->now_ms - member->server_contact_ms >= PH_TAKEOVER_LOST_MS)
            member->seen = PH_SEEN_SILENT;
    }
}

static void step_link(sim_room *room, sim_member *member, sim_member *other) {
    sim_link *link = &member->links[index_of(room, other)], *back = &other->links[index_of(room, member)];
    bool introduced = reaches_server(room, member) && member->has_server && other->has_server;
    if (reaches(member, other) && introduced && !link->up && below(room, 2) == 0)
        *link = *back = (sim_link){.up = true, .heard_ms = room->now_ms};
    if (link->up && back->up && reaches(member, other) &&
        room->now_ms - link->heard_ms >= below(room, 4) * SIM_STEP_MS) {
        link->heard_ms = room->now_ms;
        link->peer.stance = other->core.self;
        link->peer.has_stance = true;
        if (below(room, 3) == 0)
            copy_newest(room, other, member);
    }
    link->up &= room->now_ms - link->heard_ms < LINK_TIMEOUT_MS;
    link->peer.id = other->core.id;
    link->peer.may_host = true;
    link->peer.silent_ms = (room->now_ms - link->heard_ms) * member->clock_percent / 100;
    if (!member->has_server)
        link->peer.seen = PH_SEEN_UNKNOWN;
    else if (reaches_server(room, member))
        link->peer.seen = other->seen;
}

static void step_core(sim_room *room, sim_member *member) {
    ph_takeover_peer peers[SIM_MEMBERS];
    ph_takeover_view view = {.peers = peers, .server_reachable = member->has_server};
    size_t listed = 0;
    for (sim_member *other = room->members; other < room->members + room->count; other++) {
        if (other == member)
            continue;
        step_link(room, member, other);
        listed += other->seen == PH_SEEN_HERE;
        if (member->links[index_of(room, other)].up)
            peers[view.peer_count++] = member->links[index_of(room, other)].peer;
    }
    if (reaches_server(room, member))
        member->listed = listed;
    view.listed = member->listed;

    ph_seat seat = member->core.self.seat;
    member->core.self.tip = member->newest;
    ph_takeover_update(&member->core, &view, member->clock_offset_ms + room->now_ms * member->clock_percent / 100);
    room->elections += seat == PH_SEAT_GUEST && member->core.self.seat == PH_SEAT_STARTING;
    member->stored_epoch = member->core.highest_epoch;
}

static void step_game(sim_room *room, sim_member *member) {
    ph_takeover *core = &member->core;
    if (core->self.seat == PH_SEAT_GUEST) {
        if (member->unsaved)
            snapshot(room, member, 0);
        member->game_runs = false;
        member->game_up_ms = 0;
    } else if (!member->game_up_ms && ph_tip_compare(&member->newest, &core->newest) >= 0) {
        if (room->storage.restore && member->newest.number)
            room->storage.restore(room->storage.context, index_of(room, member), &member->newest);
        member->base = member->newest;
        member->game_up_ms = room->now_ms + 1 + below(room, 1500);
    } else if (member->game_up_ms && !member->game_runs && room->now_ms >= member->game_up_ms) {
        member->game_runs = !member->game_fails;
        member->snapshot_due_ms = room->now_ms;
        (member->game_runs ? ph_takeover_serving : ph_takeover_resign)(core);
    } else if (member->game_runs) {
        member->unsaved = true;
        if (room->now_ms >= member->snapshot_due_ms) {
            ph_takeover_outgrow(core, &member->base);
            snapshot(room, member, core->self.epoch);
            member->snapshot_due_ms = room->now_ms + room->snapshot_every_ms;
        }
    }
}

void sim_run(sim_room *room, uint64_t ms) {
    for (uint64_t end_ms = room->now_ms + ms; room->now_ms < end_ms;) {
        room->now_ms += SIM_STEP_MS;
        for (sim_member *member = room->members; member < room->members + room->count; member++)
            step_server(room, member);
        for (sim_member *member = room->members; member < room->members + room->count; member++) {
            if (!member->alive)
                continue;
            step_core(room, member);
            step_game(room, member);
        }
    }
}

void sim_open(sim_room *room) {
    for (size_t i = 0; i < room->count; i++)
        sim_start(room, i);
    sim_run(room, 30000);
    assert_int_equal(room->members[0].core.self.seat, PH_SEAT_HOST);
}

static void one_fault(sim_room *room) {
    size_t index = below(room, room->count);
    sim_member *member = &room->members[index];
    switch (below(room, 8)) {
    case 0:
    case 1:
        (member->alive ? sim_kill : sim_start)(room, index);
        break;
    case 2:
        (member->alive ? sim_quit : sim_start)(room, index);
        break;
    case 3:
        sim_kill(room, index);
        sim_start(room, index);
        break;
    case 4:
        room->server_up = below(room, 3) != 0;
        break;
    case 5:
        for (size_t i = 0; i < room->count; i++)
            room->members[i].network = (int)below(room, 2);
        break;
    default:
        member->network = member->network ? 0 : 1 + (int)below(room, 2);
    }
}

void sim_storm(sim_room *room) {
    for (size_t i = 0; i < room->count; i++) {
        room->members[i].clock_percent = 80 + below(room, 41);
        room->members[i].game_fails = i > 1 && below(room, 5) == 0;
    }
    for (int faults = 0; faults < 16; faults++) {
        one_fault(room);
        sim_run(room, below(room, 2) ? below(room, 3000) : below(room, 45000));
    }
    room->server_up = true;
    for (size_t i = 0; i < room->count; i++) {
        room->members[i].network = 0;
        if (!room->members[i].alive)
            sim_start(room, i);
    }
    sim_run(room, 75000);
}

size_t sim_hosts(const sim_room *room) {
    size_t hosts = 0;
    for (size_t i = 0; i < room->count; i++)
        hosts += room->members[i].alive && room->members[i].core.self.seat != PH_SEAT_GUEST;
    return hosts;
}
