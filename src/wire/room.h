/* What a member and its room's server say over TCP: a preface from the member, then frames both ways. A frame is a
 * length in two bytes, a type and fields. Unknown types, and bytes after the known fields, are for later versions. */
#pragma once

#include "base/addr.h"
#include "base/keys.h"
#include "wire/relay.h"

#define PH_ROOM_VERSION 1
#define PH_DEFAULT_SERVER_PORT 8080
/* Every member has a link to every other. */
#define PH_MAX_ROOM_MEMBERS 64

/* The magic cannot start an HTTP request; the blank line makes a web server refuse it at once. */
#define PH_ROOM_MAGIC "\xf7PHR"
#define PH_ROOM_MAGIC_BYTES 4
#define PH_ROOM_PREFACE PH_ROOM_MAGIC "\x01\r\n\r\n"
#define PH_ROOM_PREFACE_BYTES 9

#define PH_ROOM_MAX_FRAME_BYTES 2048
#define PH_ROOM_NAME_BYTES 12 /* a room id, padded with NULs */
#define PH_ROOM_SALT_BYTES 16
#define PH_ROOM_PROOF_BYTES 32
/* A member is heard at least three times in this long, or departs. */
#define PH_ROOM_SILENCE_MS 20000

typedef enum {
    PH_ROOM_CHALLENGE = 1,            /* server: version, flags, nonce, salt, second_probe_port */
    PH_ROOM_ENTER,                    /* member: flags, room, node_key, node, both signatures, password_proof, ticket */
    PH_ROOM_ENTERED,                  /* server: token, ticket, second_probe_port, observed */
    PH_ROOM_REFUSED,                  /* server: reason; it then closes */
    PH_ROOM_ARRIVED,                  /* server: node, seat */
    PH_ROOM_LISTED,                   /* server: every member who was there before has ARRIVED */
    PH_ROOM_DEPARTED,                 /* server: node, flags */
    PH_ROOM_PING,                     /* member */
    PH_ROOM_PONG,                     /* server */
    PH_ROOM_DELIVERY,                 /* member: flags */
    PH_ROOM_PACKET = PH_RELAY_PACKET, /* both: seat, payload; the same bytes as the relay's datagram */
} ph_room_frame_type;

/* Each type has its own flags. */
enum {
    PH_ROOM_WANTS_PASSWORD = 1, /* CHALLENGE */
    PH_ROOM_CREATE = 1,         /* ENTER */
    PH_ROOM_WAS_SILENT = 1,     /* DEPARTED */
    PH_ROOM_BY_UDP = 1,         /* DELIVERY */
};

typedef enum {
    PH_REFUSAL_MALFORMED = 1,
    PH_REFUSAL_VERSION,
    PH_REFUSAL_NO_SUCH_ROOM,
    PH_REFUSAL_WRONG_CODE,
    PH_REFUSAL_WRONG_PASSWORD,
    PH_REFUSAL_ROOM_FULL,
    PH_REFUSAL_SERVER_FULL,
    PH_REFUSAL_ADDRESS_LIMIT,
    PH_REFUSAL_PRIVATE,  /* a host's own server makes no other rooms */
    PH_REFUSAL_REPLACED, /* the same node has entered again */
} ph_refusal;

typedef struct {
    char id[PH_ROOM_NAME_BYTES];
    uint8_t key[PH_KEY_BYTES];
} ph_room_name;

/* The fields of every type; each uses those named above. */
typedef struct {
    uint8_t type, version, flags, reason;
    uint16_t seat, second_probe_port;
    ph_node_id node;
    ph_bytes payload;
    ph_addr observed;
    ph_room_name room;
    uint8_t nonce[32], salt[PH_ROOM_SALT_BYTES], token[PH_RELAY_TOKEN_BYTES], node_key[PH_KEY_BYTES];
    uint8_t room_signature[PH_SIGNATURE_BYTES], node_signature[PH_SIGNATURE_BYTES];
    uint8_t password_proof[PH_ROOM_PROOF_BYTES], ticket[PH_ROOM_PROOF_BYTES]; /* all zero where there is none */
} ph_room_frame;

void ph_room_frame_put(ph_buf *out, const ph_room_frame *frame);
/* The same for a PACKET, without filling a whole frame. */
void ph_room_packet_put(ph_buf *out, uint16_t seat, ph_bytes payload);
/* Takes one frame off *input, setting only its type's fields. Returns 1; 0 if it is not whole yet; or -1 if it is
 * malformed. */
int ph_room_frame_take(ph_bytes *input, ph_room_frame *frame);

/* Signs an ENTER whose other fields are filled, as the answer to `nonce`. `password_key`, which may be NULL,
 * is the password stretched with the challenge's salt. */
void ph_room_enter_sign(ph_room_frame *enter, const uint8_t nonce[32], const ph_keypair *room, const ph_keypair *node,
                        const uint8_t *password_key);
/* Both signatures hold, and the node id is the node key's. */
bool ph_room_enter_verify(const ph_room_frame *enter, const uint8_t nonce[32]);
bool ph_room_enter_has_password(const ph_room_frame *enter, const uint8_t nonce[32], const uint8_t password_key[32]);
