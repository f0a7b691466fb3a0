/* The code that players pass on, and the keys that follow from it. */
#pragma once

#include "base/error.h"
#include "base/keys.h"
#include "wire/host_notice.h"

#define PH_ROOM_ID_BYTES 12     /* "game-a3f9c2" */
#define PH_CODE_SECRET_BYTES 13 /* 60 bits as "7k4mq9xw2hvb" */
#define PH_SERVER_BYTES 256
#define PH_INVITE_TEXT_BYTES (PH_ROOM_ID_BYTES + 16 + PH_SERVER_BYTES)

/* Both in their canonical spelling. */
typedef struct {
    char room_id[PH_ROOM_ID_BYTES];
    char secret[PH_CODE_SECRET_BYTES];
} ph_code;

typedef struct {
    ph_code code;
    char server[PH_SERVER_BYTES]; /* "host", "host:port" or a URL; empty in a bare code */
} ph_invite;

/* A code's 84 bits are a hash of its founder's key and a random seed. To strangers they are as good as random; to
 * members the seed proves who made the code, so that no guest can pose as that host. */
ph_code ph_code_found(const uint8_t founder_key[PH_KEY_BYTES], const uint8_t seed[PH_FOUNDER_SEED_BYTES]);
bool ph_code_equal(const ph_code *a, const ph_code *b);

/* Finds the invite in whatever was pasted around it. PH_ERR_BAD_INVITE says what is wrong with it. */
int ph_invite_parse(ph_invite *invite, ph_bytes text, ph_error *error);
/* Whether the text holds an invite, or a damaged one, as against the name of a world or a command. */
bool ph_invite_is_meant(const char *text);
/* Both return `out`. */
char *ph_invite_text(char out[PH_INVITE_TEXT_BYTES], const ph_invite *invite);
char *ph_code_text(char out[PH_INVITE_TEXT_BYTES], const ph_code *code);

/* Checks a SERVER as typed and writes its canonical spelling; PH_ERR_USAGE otherwise. */
int ph_server_name_parse(char server[PH_SERVER_BYTES], const char *text, ph_error *error);

typedef struct {
    ph_keypair room;       /* the server knows the room by its id and this public key */
    uint8_t admission[32]; /* proves the code inside a link */
    uint8_t probe[32];     /* authenticates path probes */
    uint8_t lan[32];       /* authenticates searches on the LAN */
    ph_keypair dht;        /* signs the room's record, and says where it lies */
    uint8_t record[32];    /* encrypts it */
} ph_room_keys;

/* Argon2id: 16 MiB and some tens of milliseconds. Safe on any thread. */
void ph_room_keys_derive(ph_room_keys *keys, const ph_code *code);
