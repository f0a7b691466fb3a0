/* What the files of a room share. For room/ alone. */
#pragma once

#include "directory/lan.h"
#include "io/blocking.h"
#include "io/timer.h"
#include "room/dht_meeting.h"
#include "room/embedded_server.h"
#include "room/room.h"
#include "wire/neighbours.h"
#include "wire/packet.h"

#include <sys/queue.h>

enum {
    PH_ROOM_MAX_OBSERVERS = 6,
    PH_ROOM_CROWD = 10,
    /* An idle link is pinged every second, so this is two pings missed. */
    PH_MEMBER_QUIET_MS = 2000,
};

typedef enum {
    PH_MEMBER_LINKING,  /* introduced, and not admitted yet */
    PH_MEMBER_ADMITTED, /* observers know it */
    PH_MEMBER_NAMED,    /* it has said hello, so the user knows it too */
    PH_MEMBER_REFUSING, /* it does not admit us */
} ph_member_state;

struct ph_member {
    ph_room *room;
    ph_node_id id;
    char name[PH_NAME_BYTES];
    ph_member_state state;
    bool expelled;
    ph_link *link;
    ph_timer *timer;

    int seat; /* -1 while it has none */
    bool had_seat;
    ph_presence absence; /* what the server said when it lost the seat */
    uint64_t unseated_ms;

    uint64_t wanted_until_ms;   /* with no seat, it is tried this long */
    uint64_t expected_until_ms; /* and waited for this long by an election */
    uint64_t alive_ms;          /* when it last gave a sign of life outside its link */
    bool is_neighbour_of_one;   /* a member whom we hear reaches it now */
    ph_neighbours *neighbours;  /* whom it reaches; NULL for a version that does not say, nor relay */
    TAILQ_ENTRY(ph_member) entry;
};

typedef enum { PH_ROOM_DERIVING, PH_ROOM_LOOKING, PH_ROOM_INSIDE, PH_ROOM_FAILED, PH_ROOM_CLOSED } ph_room_state;

typedef enum {
    PH_SERVER_NONE,
    PH_SERVER_ASKED,   /* the user's own, in case it has the room of a bare code */
    PH_SERVER_NAMED,   /* in the invite, and not entered yet */
    PH_SERVER_LASTING, /* the rest have been entered */
    PH_SERVER_OF_MEMBER,
    PH_SERVER_OWN,
} ph_room_server_kind;

struct ph_room {
    uv_loop_t *loop;
    ph_room_config config; /* its invite is the present one */
    char *password, *home_server, *stun;
    ph_room_state state;
    ph_blocking *deriving;
    ph_room_keys keys;
    ph_endpoint *endpoint;
    ph_timer *tick;
    struct {
        const ph_room_observer *calls;
        void *context;
    } observers[PH_ROOM_MAX_OBSERVERS];
    size_t observer_count;

    TAILQ_HEAD(, ph_member) members;
    size_t member_count;
    ph_neighbours told;   /* ours, as last sent or about to be */
    uint64_t tell_due_ms; /* 0 once all have them */
    bool neighbours_changed;

    ph_room_server_kind server_kind;
    char server[PH_SERVER_BYTES];
    ph_room_client *client;
    bool reachable, loss_told;
    uint64_t lost_ms;
    ph_embedded_server *own_server;

    ph_dht_meeting *meeting; /* only while the invite is a bare code, and is to stay one */
    ph_lan_search *search;
    ph_lan_answer *answer;
    uint64_t look_started_ms, searched_ms;
    bool look_told;
    ph_error lan_error, server_error; /* of the first look; each is held back while another way may succeed */

    bool hosting;
    char told_invite[PH_INVITE_TEXT_BYTES];
    const char *told_reach;
    ph_version_note own_note, newest_note;

    uint64_t online_since_ms; /* PH_NEVER while we may be cut off */
    bool needs_witness;       /* a member was lost, or none was ever met, while that may have been our own fault */
    ph_addr lost_at;          /* where that member was */
};

#define PH_ROOM_NOTIFY(room, call, ...)                                                                                \
    for (size_t i_ = 0; i_ < (room)->observer_count && (room)->state != PH_ROOM_CLOSED; i_++)                          \
        if ((room)->observers[i_].calls->call)                                                                         \
    (room)->observers[i_].calls->call((room)->observers[i_].context, ##__VA_ARGS__)

static inline bool ph_member_has_joined(const ph_member *member) {
    return member->state == PH_MEMBER_ADMITTED || member->state == PH_MEMBER_NAMED;
}

/* Has the room look at everything again, from the loop. */
static inline void ph_room_stir(ph_room *room) {
    /* A crowd waits for the tick: each change is told to all, and each of them weighs every pair. */
    if (room->state != PH_ROOM_INSIDE || room->member_count < PH_ROOM_CROWD)
        ph_timer_after(room->tick, 0);
}

static inline void ph_room_fail(ph_room *room, const ph_error *error) {
    if (room->state == PH_ROOM_CLOSED)
        return;
    if (room->state != PH_ROOM_INSIDE)
        room->state = PH_ROOM_FAILED;
    PH_ROOM_NOTIFY(room, failed, error);
}

/* inviting.c */
void ph_inviting_tend(ph_room *room);

/* members.c */
/* Joined or not. */
ph_member *ph_members_find(const ph_room *room, const ph_node_id *id);
/* Finds or adds it, and has a link tried for at least `for_ms`. NULL for ourselves, and when there is no space; its
 * link is NULL if it cannot be tried now. */
ph_member *ph_members_introduce(ph_room *room, const ph_node_id *id, uint64_t for_ms);
void ph_members_seat(ph_room *room, const ph_node_id *id, uint16_t seat);
void ph_members_unseat(ph_member *member, ph_presence absence);
void ph_members_depart(ph_member *member, ph_presence absence);
void ph_members_close(ph_room *room);
void ph_members_free(ph_room *room);

/* introductions.c */
void ph_introductions_greet(ph_member *member);
void ph_introductions_take(ph_member *from, ph_bytes message);
void ph_introductions_tend(ph_room *room);

/* presence.c */
void ph_presence_tend(ph_room *room);
ph_presence ph_presence_of(const ph_member *member);
/* Its link is about to be given up for silence. */
void ph_presence_on_lost(const ph_member *member);
bool ph_presence_misses_somebody(const ph_room *room);

/* server_seat.c */
extern const ph_relay_carrier ph_server_seat_carrier;
/* Leaves any other server. With PH_SERVER_NONE it does only that. */
void ph_server_seat_take(ph_room *room, ph_room_server_kind kind, const char *server);
void ph_server_seat_tend(ph_room *room);

/* finder.c */
void ph_finder_start(ph_room *room);
void ph_finder_tend(ph_room *room);
void ph_finder_close(ph_room *room);
