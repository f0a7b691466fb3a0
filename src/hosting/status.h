/* What each member of a room says about itself, and the room as one member sees it. Plain data. The enums are on the
 * wire: only add to their ends. */
#pragma once

#include "base/keys.h"
#include "world/hash.h"
#include "world/play.h"

/* The one answer to "am I hosting?". */
typedef enum {
    PH_PHASE_GUEST,
    PH_PHASE_CATCHING_UP, /* elected, and waiting for the newest version */
    PH_PHASE_PREPARING,   /* bringing the save folder up to it */
    PH_PHASE_STARTING,    /* until the game's port is open */
    PH_PHASE_SERVING,
    PH_PHASE_STOPPING_GAME,
    PH_PHASE_SAVING,       /* storing what a game left: the last one's, or at the start whatever the folder holds */
    PH_PHASE_HANDING_OVER, /* until somebody else holds that */
    PH_PHASE_DONE,
} ph_phase;

/* Why a host is on its way from serving to something else. */
typedef enum {
    PH_ENDING_NONE,
    PH_ENDING_HAND_OVER, /* somebody else is to carry on from here */
    PH_ENDING_CLOSE,     /* nobody is */
    PH_ENDING_GIVE_WAY,  /* a line with more play has turned up */
    PH_ENDING_SWITCH,    /* somebody is choosing another version, which this host then starts on */
    PH_ENDING_NOT_HOST,  /* somebody else hosts already, or may */
} ph_ending;

/* Follows from the phase and the ending. */
typedef enum { PH_CLAIM_NONE, PH_CLAIM_STARTING, PH_CLAIM_HOST } ph_claim;

typedef enum {
    PH_OFFER_NONE,
    PH_OFFER_STANDBY, /* would take over */
    PH_OFFER_EAGER,   /* came to host: goes first among equals, and needs no version to start from */
} ph_offer;

/* How a guest hears its host. */
typedef enum { PH_HEARING_LOST, PH_HEARING_QUIET, PH_HEARING_WELL } ph_hearing;

/* What a member wants of the host. It is a state and not a message, so none is lost with a link or a host. */
typedef enum {
    PH_WISH_NONE,
    PH_WISH_VERSION, /* a fresh one, to take along */
    PH_WISH_KEEP,    /* a version that settles every fork in favour of the running line */
    PH_WISH_SWITCH,  /* stop and save, so that another version can go on top */
} ph_wish;

/* A version, and its place in history. A number of 0 is no version. */
typedef struct {
    uint8_t id[PH_HASH_BYTES];
    ph_rank rank;
    uint64_t number;
} ph_tip;

typedef struct {
    ph_claim claim;
    uint64_t term; /* counts elections: a host's own, or the highest that a guest knows of */
    ph_offer offer;
    ph_hearing hearing;
    ph_tip tip;                             /* the newest version that it holds whole */
    bool copies;                            /* it fetches new versions */
    uint64_t fetched_bytes, fetching_bytes; /* of the one that it is fetching */

    bool knows_play; /* false for the first release, which sends none of the rest */
    ph_phase phase;
    ph_wish wish;
    uint32_t wish_after; /* the host's `saves_begun` when the wish was made */
    bool heard_ending;   /* it has seen its host hand over */

    /* A host's. */
    ph_ending ending;
    ph_lack lack;
    ph_node_id heir; /* all zero leaves it to the election */
    bool has_players, has_open_fork;
    ph_tip line;        /* the version that its folder goes on from */
    uint32_t unsaved_s; /* played since that */
    uint64_t sitting;   /* as ph_sitting.began_ms */
    uint32_t saves_begun, saves_done;
} ph_status;

/* Whether a member is there, by the word of a server or of our own working network. */
typedef enum { PH_SEEN_UNKNOWN, PH_SEEN_HERE, PH_SEEN_CLOSED, PH_SEEN_SILENT } ph_seen;

typedef struct {
    ph_node_id id;
    const char *name;
    bool has_status; /* false until its first one arrives */
    bool may_host;   /* by the owner's grants */
    ph_status status;
    uint64_t silent_ms;
    ph_seen seen;
} ph_member_view;

typedef struct {
    const ph_member_view *members; /* those with a link */
    size_t count;
    bool online;     /* our own network works */
    size_t expected; /* how many others are taken to be here, linked yet or not */
} ph_room_view;

#define PH_EACH_MEMBER(member, room)                                                                                   \
    for (const ph_member_view *(member) = (room)->members; (member) < (room)->members + (room)->count; (member)++)

/* A sound idle link is heard every second. */
#define PH_QUIET_MS 2000
/* Long enough for a router's restart or a change of Wi-Fi, so that a hiccup does not fork the world. */
#define PH_LOST_MS 20000

/* As ph_head_compare. No clock has a say. */
int ph_tip_compare(const ph_tip *a, const ph_tip *b);
bool ph_tip_equal(const ph_tip *a, const ph_tip *b);

ph_hash ph_tip_id(const ph_tip *tip);
/* Of a host's line, with the play that no version has yet. */
ph_rank ph_status_rank(const ph_status *host);
bool ph_status_is_saving(const ph_status *host);
bool ph_member_is_heard(const ph_member_view *member);
/* A member whose connection to the server closed may only have lost the server, so its link must be silent too. */
bool ph_member_is_gone(const ph_member_view *member);
/* NULL if it has no link. */
const ph_member_view *ph_room_view_find(const ph_room_view *room, const ph_node_id *id);
/* The processes of one user share all but the last byte of their ids. */
bool ph_same_user(const ph_node_id *a, const ph_node_id *b);

const char *ph_phase_name(ph_phase phase);
