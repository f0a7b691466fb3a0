/* One room as a member sees it: finding the others, an admitted link to each, and messages on those links. A server,
 * the LAN and the DHT are three ways to meet one member, and that member introduces the rest. */
#pragma once

#include "base/event.h"
#include "directory/invite.h"
#include "link/link.h"
#include "path/endpoint.h"
#include "room/local_node.h"
#include "wire/version_note.h"

typedef struct ph_room ph_room;
typedef struct ph_member ph_member;

/* Messages arrive whole, and in order within a lane. A link that is lost loses what was on its way. */
typedef enum {
    PH_LANE_ROOM,       /* the room's own */
    PH_LANE_FORWARDING, /* room/forwarding's */
    PH_LANE_MESH,       /* small NDR2 frames; goes before game traffic */
    PH_LANE_BULK,       /* large NDR2 frames; goes after everything else */
} ph_lane;

/* Whether a member is there, by the server's word, or else by its silence while we were online ourselves. */
typedef enum {
    PH_PRESENCE_UNKNOWN, /* we are not online, so its silence means nothing */
    PH_PRESENCE_HERE,    /* or not yet known to be gone */
    PH_PRESENCE_CLOSED,  /* its connection to the server closed */
    PH_PRESENCE_SILENT,  /* nothing heard of it for 20 s, or it has not come back to a restarted server */
} ph_presence;

typedef struct {
    ph_node_id id;
    uint8_t key[PH_KEY_BYTES]; /* proven, and certified by the id */
    char name[PH_NAME_BYTES];  /* cleaned */
    ph_path_kind path;
    double rtt_ms;
    uint64_t silent_ms; /* since the link last heard it; under about 1,100 on a sound idle link */
    ph_presence presence;
    uint64_t sent_bytes, received_bytes;
} ph_member_info;

/* Each may be NULL, and may call any ph_room_* function. None is called from within one. */
typedef struct {
    /* Once: the first look for other members is over, and ph_room_expected says how many it found. Members may have
     * joined before. */
    void (*entered)(void *context);
    /* The room cannot be entered; close it. */
    void (*failed)(void *context, const ph_error *error);
    /* The member is valid from `joined` until `left` returns. One that comes back is a new member. */
    void (*joined)(void *context, ph_member *member);
    /* `said_goodbye` is false where the link timed out, after a minute, or was replaced. */
    void (*left)(void *context, ph_member *member, bool said_goodbye);
    void (*message)(void *context, ph_member *member, ph_lane lane, ph_bytes message);
    /* The lane's backlog has fallen below PH_LINK_LOW_WATER_BYTES. */
    void (*drained)(void *context, ph_member *member, ph_lane lane);
    /* Its path changed, or the server said something of it. Presence also changes with time alone. */
    void (*changed)(void *context, ph_member *member);
    /* False keeps a key out: a ban. */
    bool (*admits)(void *context, const uint8_t key[PH_KEY_BYTES]);
} ph_room_observer;

/* `self` and `events` must outlive the room; the rest is copied. */
typedef struct {
    const ph_local_node *self;
    const ph_events *events; /* gets `hosting`, `peer`, `path` and notices */
    ph_invite invite;
    const char *home_server; /* also asked for a bare code, or NULL */
    bool create;             /* be the room if nobody else is there; otherwise that is a failure */
    bool patient;            /* keep trying a server that is away */
    bool look_first;         /* with `create` and a bare code: somebody else may be hosting, so look before entering */
    bool hosts;              /* expects to host, so a port that it cannot have is a failure at the start */
    const char *password;
    uint16_t own_server_port; /* a port that the user has forwarded, or 0 */
    ph_path_options paths;
} ph_room_config;

/* Never fails at once, and calls no observer before the loop has run. */
ph_room *ph_room_new(uv_loop_t *loop, const ph_room_config *config);
/* Says goodbye to everyone, without waiting for messages on their way. No callback follows. NULL is fine. */
void ph_room_close(ph_room *room);
/* Observers are called in the order in which they were added, and stay until the room closes. */
void ph_room_observe(ph_room *room, const ph_room_observer *observer, void *context);

/* Whether our own game is being served. While it is, the room emits `hosting` with the invite: as soon as that works,
 * and whenever it changes. */
void ph_room_set_hosting(ph_room *room, bool hosting);
const ph_invite *ph_room_invite(const ph_room *room);
/* The room's server, once it has turned out to be one that outlasts the members and so is worth remembering; or NULL.
 */
const char *ph_room_lasting_server(const ph_room *room);
/* We have entered at a server that runs inside a member, and goes when that member does. */
bool ph_room_server_is_member(const ph_room *room);

/* What an election needs, with each member's presence. */
/* Our own network works, as the server or the DHT bears out; so it is the others who are missing, and not we. */
bool ph_room_is_online(const ph_room *room);
/* How many others are taken to be here, linked yet or not. */
size_t ph_room_expected(const ph_room *room);

/* Puts the newest version that we know of into the room's record, unless that names one of a higher rank. Cheap to call
 * again with the same. */
void ph_room_set_note(ph_room *room, const ph_version_note *note);
/* The highest-ranking note that others have left in the room's record, or NULL. Any member may have written it. */
const ph_version_note *ph_room_newest_note(const ph_room *room);

/* The joined member after `member`, or the first after NULL; NULL at the end. */
ph_member *ph_room_next(const ph_room *room, const ph_member *member);
ph_member *ph_room_find(const ph_room *room, const ph_node_id *id);
ph_member_info ph_member_describe(const ph_member *member);
/* The same of every member, as a list. */
json_t *ph_room_describe(const ph_room *room);
/* For the `room` event: the server has us listed now, or we are in a room that needs none. */
bool ph_room_server_reachable(const ph_room *room);
ph_link *ph_member_link(const ph_member *member);

/* Copies the message. A lane is a channel of the link, and has its limits. */
void ph_room_send(ph_member *member, ph_lane lane, ph_bytes message);
/* Bytes on the lane that have not been sent once yet. */
size_t ph_room_backlog(const ph_member *member, ph_lane lane);
/* Ends the link, and tells the member that it is refused; `left` follows from the loop. */
void ph_room_expel(ph_member *member);
