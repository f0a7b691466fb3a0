#include "room/room.h"

#include "base/text.h"
#include "io/timer.h"
#include "wire/room.h"

#include <assert.h>
#include <sodium.h>
#include <stdio.h>
#include <sys/queue.h>

enum {
    MAX_OBSERVERS = 4,
    MAX_MEMBERS = 2 * PH_MAX_ROOM_MEMBERS, /* a full room, and as many whose links have not given up yet */
    RELINK_MS = 1000,
    DEAD_AFTER_MS = 5000, /* its connection closed this long ago, and its link has been silent since */
    TELL_LOSS_MS = 3000,  /* a quicker return of the server is not worth a word */
    HELLO = 1,
};

struct ph_member {
    ph_room *room;
    ph_node_id id;
    char name[PH_NAME_BYTES];
    ph_link *link;
    ph_timer *timer;
    int seat;            /* -1 while it has none */
    ph_presence absence; /* what the server said when it lost the seat */
    uint64_t unseated_ms;
    bool joined, announced, expelled, refuses_us;
    TAILQ_ENTRY(ph_member) entry;
};

struct ph_room {
    uv_loop_t *loop;
    ph_room_config config;
    char *password;
    ph_endpoint *endpoint;
    ph_room_client *client;
    ph_error failure; /* of the start */
    ph_timer *timer;
    TAILQ_HEAD(, ph_member) members;
    size_t member_count;
    struct {
        const ph_room_observer *calls;
        void *context;
    } observers[MAX_OBSERVERS];
    size_t observer_count;
    bool reachable, has_entered, loss_told, closed;
};

#define NOTIFY(room, call, ...)                                                                                        \
    for (size_t i_ = 0; i_ < (room)->observer_count && !(room)->closed; i_++)                                          \
        if ((room)->observers[i_].calls->call)                                                                         \
    (room)->observers[i_].calls->call((room)->observers[i_].context, __VA_ARGS__)

static void tell_peer(const ph_member *member, const char *state) {
    ph_emit(member->room->config.events, "peer",
            json_pack("{so ss ss}", "node", ph_json_hex(&member->id, sizeof member->id), "name", member->name, "state",
                      state),
            "%s %s.", member->name, state);
}

static void tell_path(const ph_member *member) {
    static const char *const words[] = {[PH_PATH_RELAYED] = "through the server",
                                        [PH_PATH_PUNCHED] = "direct, through the routers",
                                        [PH_PATH_DIRECT] = "direct"};
    ph_link_info link = ph_link_describe(member->link);
    ph_emit(member->room->config.events, "path",
            json_pack("{so ss sf}", "node", ph_json_hex(&member->id, sizeof member->id), "kind",
                      ph_path_kind_name(link.path), "rtt_ms", link.rtt_ms),
            "%s: %s, ping %.0f ms.", member->name, words[link.path], link.rtt_ms);
}

static void remove_member(ph_member *member) {
    TAILQ_REMOVE(&member->room->members, member, entry);
    member->room->member_count--;
    ph_timer_close(member->timer);
    free(member);
}

static bool all_refuse_us(const ph_room *room) {
    const ph_member *member;
    TAILQ_FOREACH (member, &room->members, entry)
        if (!member->refuses_us)
            return false;
    return true;
}

static void end_link(ph_member *member, ph_link_end why) {
    ph_room *room = member->room;
    bool had_joined = member->joined;
    member->joined = false;
    if (member->announced)
        tell_peer(member, "left");
    member->announced = false;
    if (had_joined)
        NOTIFY(room, left, member, why == PH_LINK_GOODBYE);
    if (room->closed)
        return;
    ph_link_close(member->link, why);
    member->link = NULL;
    if (member->seat < 0)
        remove_member(member);
    else if (why != PH_LINK_REFUSED)
        ph_timer_after(member->timer, why == PH_LINK_RESTARTED ? 0 : RELINK_MS);
}

static void on_link_ended(void *context, ph_link_end why) {
    ph_member *member = context;
    ph_room *room = member->room;
    member->refuses_us = why == PH_LINK_REFUSED;
    bool shut_out = all_refuse_us(room);
    end_link(member, why);
    if (!shut_out)
        return;
    ph_error error;
    ph_error_set(&error, PH_ERR_REFUSED, "The owner of this world has banned you. Ask them to let you back in.");
    NOTIFY(room, failed, &error);
}

static bool is_admitted(const ph_room *room, const uint8_t *key) {
    for (size_t i = 0; i < room->observer_count; i++)
        if (room->observers[i].calls->admits && !room->observers[i].calls->admits(room->observers[i].context, key))
            return false;
    return true;
}

static void on_link_ready(void *context) {
    ph_member *member = context;
    ph_room *room = member->room;
    ph_link_info link = ph_link_describe(member->link);
    if (!is_admitted(room, link.key)) {
        end_link(member, PH_LINK_REFUSED);
        return;
    }
    ph_buf hello = {0};
    ph_buf_put_be(&hello, 1, HELLO);
    ph_buf_put_sized(&hello, 1, ph_text_bytes(room->config.self->name));
    ph_link_send(member->link, PH_LANE_ROOM, ph_buf_bytes(&hello));
    ph_buf_free(&hello);
    member->joined = true;
    NOTIFY(room, joined, member);
}

static void take_hello(ph_member *member, ph_bytes message) {
    ph_reader reader = ph_reader_of(message.data, message.len);
    if (ph_read_be(&reader, 1) != HELLO || member->announced)
        return;
    ph_bytes name = ph_read_sized(&reader, 1);
    if (name.len)
        ph_text_clean(member->name, sizeof member->name, name);
    member->announced = true;
    tell_peer(member, "joined");
    tell_path(member);
    NOTIFY(member->room, changed, member);
}

static void on_link_message(void *context, size_t channel, ph_bytes message) {
    ph_member *member = context;
    if (channel == PH_LANE_ROOM)
        take_hello(member, message);
    else if (!member->expelled)
        NOTIFY(member->room, message, member, (ph_lane)channel, message);
}

static void on_link_drained(void *context, size_t channel) {
    ph_member *member = context;
    NOTIFY(member->room, drained, member, (ph_lane)channel);
}

static void on_path_changed(void *context) {
    ph_member *member = context;
    if (member->announced)
        tell_path(member);
    NOTIFY(member->room, changed, member);
}

static void open_link(ph_member *member) {
    static const ph_link_callbacks callbacks = {on_link_ready, on_link_message, on_link_drained, on_path_changed,
                                                on_link_ended};
    ph_room *room = member->room;
    ph_link_config config = {&room->config.self->keypair, room->config.self->id, member->id,
                             room->config.keys.admission};
    member->expelled = member->refuses_us = false;
    member->link = ph_link_new(room->loop, room->endpoint, &config, &callbacks, member);
    if (member->link)
        ph_link_set_seat(member->link, member->seat);
    else
        ph_timer_after(member->timer, RELINK_MS);
}

static void on_member_timer(void *context) {
    ph_member *member = context;
    if (!member->link && member->seat >= 0)
        open_link(member);
    else if (!member->link)
        remove_member(member);
    else if (member->expelled)
        end_link(member, PH_LINK_REFUSED);
    else if (member->seat < 0 && ph_link_describe(member->link).silent_ms >= DEAD_AFTER_MS)
        end_link(member, PH_LINK_SILENT);
    else if (member->seat < 0)
        ph_timer_after(member->timer, RELINK_MS);
}

static ph_member *find(const ph_room *room, const ph_node_id *id) {
    ph_member *member;
    TAILQ_FOREACH (member, &room->members, entry)
        if (ph_node_id_equal(&member->id, id))
            break;
    return member;
}

static void unseat(ph_member *member, ph_presence absence) {
    member->seat = -1;
    member->absence = absence;
    member->unseated_ms = uv_now(member->room->loop);
    if (member->link)
        ph_link_set_seat(member->link, -1);
    else
        ph_timer_after(member->timer, 0);
}

static void on_entered(void *context, const ph_room_entry *entry) {
    ph_room *room = context;
    ph_member *member;
    TAILQ_FOREACH (member, &room->members, entry)
        if (member->seat >= 0)
            unseat(member, PH_PRESENCE_UNKNOWN);
    ph_endpoint_set_server(room->endpoint, entry);
    ph_timer_at(room->timer, PH_NEVER);
    if (room->loss_told)
        ph_emit_notice(room->config.events, "server_back", "The server is back.");
    room->loss_told = false;
}

static void on_arrived(void *context, const ph_node_id *node, uint16_t seat) {
    ph_room *room = context;
    ph_member *member = find(room, node);
    if (!member) {
        if (room->member_count == MAX_MEMBERS || ph_node_id_equal(node, &room->config.self->id))
            return;
        member = ph_alloc(sizeof *member);
        *member = (ph_member){
            .room = room, .id = *node, .name = "someone", .timer = ph_timer_new(room->loop, on_member_timer, member)};
        TAILQ_INSERT_TAIL(&room->members, member, entry);
        room->member_count++;
    }
    member->seat = seat;
    if (member->link)
        ph_link_set_seat(member->link, seat);
    else
        open_link(member);
    if (member->joined)
        NOTIFY(room, changed, member);
}

static void on_listed(void *context) {
    ph_room *room = context;
    room->reachable = room->has_entered = true;
    for (size_t i = 0; i < room->observer_count && !room->closed; i++)
        if (room->observers[i].calls->entered)
            room->observers[i].calls->entered(room->observers[i].context);
}

static void on_departed(void *context, const ph_node_id *node, ph_departure how) {
    ph_room *room = context;
    ph_member *member = find(room, node);
    if (!member)
        return;
    unseat(member, how == PH_DEPARTURE_CLOSED ? PH_PRESENCE_CLOSED : PH_PRESENCE_SILENT);
    if (!member->joined) {
        end_link(member, PH_LINK_SILENT);
        return;
    }
    if (how == PH_DEPARTURE_CLOSED && !member->expelled)
        ph_timer_after(member->timer, DEAD_AFTER_MS);
    NOTIFY(room, changed, member);
}

static void on_lost(void *context) {
    ph_room *room = context;
    room->reachable = false;
    ph_timer_after(room->timer, TELL_LOSS_MS);
}

static void on_failed(void *context, const ph_error *error) {
    ph_room *room = context;
    NOTIFY(room, failed, error);
}

static void on_packet(void *context, uint16_t seat PH_UNUSED, ph_bytes payload) {
    const ph_room *room = context;
    ph_endpoint_receive(room->endpoint, payload);
}

static void on_timer(void *context) {
    ph_room *room = context;
    if (room->closed) {
        for (ph_member *member = TAILQ_FIRST(&room->members), *next; member; member = next) {
            next = TAILQ_NEXT(member, entry);
            free(member);
        }
        ph_timer_close(room->timer);
        free(room->password);
        sodium_memzero(room, sizeof *room);
        free(room);
    } else if (room->failure.code) {
        on_failed(room, &room->failure);
    } else if (!room->loss_told) {
        room->loss_told = true;
        ph_emit_notice(room->config.events, "server_lost",
                       "Lost the server %s, and trying again. Direct connections go on; nobody new can join meanwhile.",
                       room->config.invite.server);
    }
}

static void connect_client(ph_room *room) {
    static const ph_room_client_callbacks callbacks = {.entered = on_entered,
                                                       .arrived = on_arrived,
                                                       .listed = on_listed,
                                                       .departed = on_departed,
                                                       .lost = on_lost,
                                                       .failed = on_failed,
                                                       .packet = on_packet};
    const ph_room_config *config = &room->config;
    room->client = ph_room_client_new(room->loop,
                                      &(ph_room_client_config){.server = config->invite.server,
                                                               .room_id = config->invite.code.room_id,
                                                               .room_key = &config->keys.room,
                                                               .node_key = &config->self->keypair,
                                                               .node = config->self->id,
                                                               .create = config->create || room->has_entered,
                                                               .patient = config->patient || room->has_entered,
                                                               .password = room->password},
                                      &callbacks, room);
}

static void relay_send(void *context, uint16_t seat, ph_bytes bytes, size_t segment_bytes) {
    ph_room_client_relay(((ph_room *)context)->client, seat, bytes, segment_bytes);
}

static void relay_by_udp(void *context, bool udp) {
    ph_room_client_receive_by_udp(((ph_room *)context)->client, udp);
}

static void relay_check(void *context) {
    ph_room_client_check(((ph_room *)context)->client);
}

ph_room *ph_room_new(uv_loop_t *loop, const ph_room_config *config) {
    static const ph_relay_carrier carrier = {relay_send, relay_by_udp, relay_check};
    ph_room *room = ph_alloc(sizeof *room);
    room->loop = loop;
    room->config = *config;
    room->password = ph_strdup_or_null(config->password);
    room->timer = ph_timer_new(loop, on_timer, room);
    TAILQ_INIT(&room->members);
    ph_endpoint_config endpoint = {config->self->id, config->keys.probe, config->paths, &carrier, room};
    if (ph_endpoint_new(loop, &endpoint, &room->endpoint, &room->failure) == 0)
        connect_client(room);
    else
        ph_timer_after(room->timer, 0);
    return room;
}

/* The memory goes a moment later, since an observer may be calling. */
void ph_room_close(ph_room *room) {
    if (!room)
        return;
    room->closed = true;
    ph_member *member;
    TAILQ_FOREACH (member, &room->members, entry) {
        ph_link_close(member->link, PH_LINK_GOODBYE);
        ph_timer_close(member->timer);
    }
    ph_endpoint_close(room->endpoint);
    ph_room_client_close(room->client);
    ph_timer_after(room->timer, 0);
}

void ph_room_observe(ph_room *room, const ph_room_observer *observer, void *context) {
    assert(room->observer_count < MAX_OBSERVERS);
    room->observers[room->observer_count].calls = observer;
    room->observers[room->observer_count++].context = context;
}

void ph_room_move(ph_room *room, const char *server) {
    snprintf(room->config.invite.server, sizeof room->config.invite.server, "%s", server);
    room->reachable = false;
    ph_room_client_close(room->client);
    connect_client(room);
    ph_endpoint_set_server(room->endpoint, NULL);
}

bool ph_room_server_reachable(const ph_room *room) {
    return room->reachable;
}

size_t ph_room_expected(const ph_room *room) {
    size_t count = 0;
    const ph_member *member;
    TAILQ_FOREACH (member, &room->members, entry)
        count += member->seat >= 0 && (member->link || ph_timer_is_set(member->timer));
    return count;
}

ph_member *ph_room_next(const ph_room *room, const ph_member *member) {
    ph_member *next = member ? TAILQ_NEXT(member, entry) : TAILQ_FIRST(&room->members);
    while (next && !next->joined)
        next = TAILQ_NEXT(next, entry);
    return next;
}

ph_member *ph_room_find(const ph_room *room, const ph_node_id *id) {
    ph_member *member = find(room, id);
    return member && member->joined ? member : NULL;
}

static ph_presence presence_of(const ph_member *member) {
    if (!member->room->reachable)
        return PH_PRESENCE_UNKNOWN;
    if (member->seat >= 0)
        return PH_PRESENCE_HERE;
    bool overdue = uv_now(member->room->loop) - member->unseated_ms >= PH_ROOM_SILENCE_MS;
    return member->absence == PH_PRESENCE_UNKNOWN && overdue ? PH_PRESENCE_SILENT : member->absence;
}

ph_member_info ph_member_describe(const ph_member *member) {
    ph_link_info link = ph_link_describe(member->link);
    ph_member_info info = {.id = member->id,
                           .path = link.path,
                           .rtt_ms = link.rtt_ms,
                           .silent_ms = link.silent_ms,
                           .presence = presence_of(member),
                           .sent_bytes = link.sent_bytes,
                           .received_bytes = link.received_bytes};
    memcpy(info.key, link.key, sizeof info.key);
    memcpy(info.name, member->name, sizeof info.name);
    return info;
}

ph_link *ph_member_link(const ph_member *member) {
    return member->link;
}

void ph_room_send(ph_member *member, ph_lane lane, ph_bytes message) {
    ph_link_send(member->link, lane, message);
}

size_t ph_room_backlog(const ph_member *member, ph_lane lane) {
    return ph_link_backlog(member->link, lane);
}

void ph_room_expel(ph_member *member) {
    member->expelled = true;
    ph_timer_after(member->timer, 0);
}

json_t *ph_room_describe(const ph_room *room) {
    json_t *members = json_array();
    for (const ph_member *each = NULL; (each = ph_room_next(room, each));) {
        ph_member_info info = ph_member_describe(each);
        json_array_append_new(members,
                              json_pack("{so so ss ss sf sI sI sI}", "node", ph_json_hex(&info.id, sizeof info.id),
                                        "key", ph_json_hex(info.key, sizeof info.key), "name", info.name, "path",
                                        ph_path_kind_name(info.path), "rtt_ms", info.rtt_ms, "silent_ms",
                                        (json_int_t)info.silent_ms, "sent_bytes", (json_int_t)info.sent_bytes,
                                        "received_bytes", (json_int_t)info.received_bytes));
    }
    return members;
}
