/* One room as a member sees it: an admitted link to each other member, and messages on those links. */
#pragma once

#include "base/event.h"
#include "directory/invite.h"
#include "link/link.h"
#include "path/endpoint.h"
#include "room/local_node.h"

typedef struct ph_room ph_room;
typedef struct ph_member ph_member;

/* Messages arrive whole, and in order within a lane. A link that is lost loses what was on its way. */
typedef enum {
    PH_LANE_ROOM,       /* the room's own */
    PH_LANE_FORWARDING, /* room/forwarding's */
    PH_LANE_MESH,       /* small NDR2 frames; goes before game traffic */
    PH_LANE_BULK,       /* large NDR2 frames; goes after everything else */
    PH_LANES
} ph_lane;

/* What the server says of a member. */
typedef enum {
    PH_PRESENCE_UNKNOWN, /* the server is out of our own reach */
    PH_PRESENCE_HERE,
    PH_PRESENCE_CLOSED, /* its connection closed */
    PH_PRESENCE_SILENT, /* nothing heard of it for 20 s, or it has not come back to a restarted server */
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
    /* We are in the room on the server, the first time or again; ph_room_expected says who else is. */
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
    /* Its path or its presence changed. */
    void (*changed)(void *context, ph_member *member);
    /* False keeps a key out: a ban. */
    bool (*admits)(void *context, const uint8_t key[PH_KEY_BYTES]);
} ph_room_observer;

/* `self` and `events` must outlive the room; the rest is copied. */
typedef struct {
    const ph_local_node *self;
    const ph_events *events; /* gets `peer`, `path` and notices */
    ph_invite invite;        /* with a server */
    ph_room_keys keys;
    bool create, patient; /* as in ph_room_client_config */
    const char *password;
    ph_path_options paths;
} ph_room_config;

ph_room *ph_room_new(uv_loop_t *loop, const ph_room_config *config);
/* Says goodbye to everyone, without waiting for messages on their way. No callback follows. NULL is fine. */
void ph_room_close(ph_room *room);
/* Observers are called in the order in which they were added, and stay until the room closes. */
void ph_room_observe(ph_room *room, const ph_room_observer *observer, void *context);

/* Carries on at another server, creating the room there if need be. Links on direct paths do not notice. */
void ph_room_move(ph_room *room, const char *server);
bool ph_room_server_reachable(const ph_room *room);
/* How many others the server lists, linked yet or not. */
size_t ph_room_expected(const ph_room *room);

/* The joined member after `member`, or the first after NULL; NULL at the end. */
ph_member *ph_room_next(const ph_room *room, const ph_member *member);
ph_member *ph_room_find(const ph_room *room, const ph_node_id *id);
ph_member_info ph_member_describe(const ph_member *member);
/* The same of every member, as a list. */
json_t *ph_room_describe(const ph_room *room);
ph_link *ph_member_link(const ph_member *member);

/* Copies the message. A lane is a channel of the link, and has its limits. */
void ph_room_send(ph_member *member, ph_lane lane, ph_bytes message);
/* Bytes on the lane that have not been sent once yet. */
size_t ph_room_backlog(const ph_member *member, ph_lane lane);
/* Ends the link, and tells the member that it is refused; `left` follows from the loop. */
void ph_room_expel(ph_member *member);
