#include "world/head.h"

#include "base/text.h"
#include "wire/objects.h"
#include "world/archive.h"
#include "world/manifest.h"

#include <assert.h>
#include <sodium.h>
#include <stdio.h>

/* Each statement starts with its own tag, so that no signature can be passed off as another kind. Later releases may
 * add fields before the signature. */
static const char WORLD_TAG[] = "porthole.world.1", HEAD_TAG[] = "porthole.head.1", HOLDS_TAG[] = "porthole.holds.1";

enum { SEED_BYTES = 32 };

/* Signs and frees `body`. */
static void seal(ph_statement *statement, ph_buf *body, const ph_keypair *signer) {
    assert(body->len + PH_SIGNATURE_BYTES <= sizeof statement->data);
    memcpy(statement->data, body->data, body->len);
    ph_sign(statement->data + body->len, ph_buf_bytes(body), signer);
    statement->len = body->len + PH_SIGNATURE_BYTES;
    ph_buf_free(body);
}

static ph_bytes signed_range(const ph_statement *statement) {
    return (ph_bytes){statement->data, statement->len - PH_SIGNATURE_BYTES};
}

static bool signed_by(const ph_statement *statement, const uint8_t key[PH_KEY_BYTES]) {
    ph_bytes range = signed_range(statement);
    return ph_verify(range.data + range.len, range, key);
}

/* Copies the bytes, and returns a reader of the fields between the tag and the signature. */
static ph_reader unseal(ph_statement *statement, ph_bytes bytes, const char *tag) {
    size_t tag_bytes = strlen(tag) + 1;
    if (bytes.len < tag_bytes + PH_SIGNATURE_BYTES || bytes.len > sizeof statement->data ||
        memcmp(bytes.data, tag, tag_bytes) != 0)
        return (ph_reader){.failed = true};
    memcpy(statement->data, bytes.data, statement->len = bytes.len);
    return ph_reader_of(statement->data + tag_bytes, bytes.len - tag_bytes - PH_SIGNATURE_BYTES);
}

static ph_hash id_of(ph_bytes seed, const uint8_t owner[PH_KEY_BYTES], uint64_t created_ms) {
    ph_hash id;
    ph_world_id_derive(id.bytes, seed, owner, (int64_t)created_ms);
    return id;
}

void ph_world_found(ph_world *world, const char *name, const ph_keypair *owner, uint64_t now_ms) {
    ph_world_found_on_files(world, name, "", owner, now_ms);
}

void ph_world_found_on_files(ph_world *world, const char *name, const char *files, const ph_keypair *owner,
                             uint64_t now_ms) {
    uint8_t seed[SEED_BYTES];
    randombytes_buf(seed, sizeof seed);
    *world = (ph_world){.id = id_of((ph_bytes){seed, sizeof seed}, owner->public_key, now_ms), .created_ms = now_ms};
    ph_text_clean(world->name, sizeof world->name, ph_text_bytes(name));
    memcpy(world->owner, owner->public_key, PH_KEY_BYTES);
    ph_buf body = {0};
    ph_buf_put(&body, WORLD_TAG, sizeof WORLD_TAG);
    ph_buf_put(&body, seed, sizeof seed);
    ph_buf_put(&body, world->owner, PH_KEY_BYTES);
    ph_buf_put_be(&body, 8, now_ms);
    ph_buf_put_sized(&body, 1, ph_text_bytes(world->name));
    snprintf(world->files, sizeof world->files, "%s", files);
    if (*files)
        ph_buf_put_sized(&body, 2, ph_text_bytes(world->files));
    seal(&world->identity, &body, owner);
}

bool ph_world_decode(ph_world *world, ph_bytes identity) {
    *world = (ph_world){0};
    ph_reader reader = unseal(&world->identity, identity, WORLD_TAG);
    ph_bytes seed = ph_read_bytes(&reader, SEED_BYTES);
    ph_read_into(&reader, world->owner, PH_KEY_BYTES);
    world->created_ms = ph_read_be(&reader, 8);
    ph_bytes name = ph_read_sized(&reader, 1);
    ph_bytes files = reader.len ? ph_read_sized(&reader, 2) : (ph_bytes){0};
    if (reader.failed || world->created_ms > PH_HEAD_MAX_COUNT ||
        (files.len && (files.len >= sizeof world->files || !ph_archive_path_safe(files))))
        return false;
    if (files.len)
        memcpy(world->files, files.data, files.len);
    ph_text_clean(world->name, sizeof world->name, name);
    world->id = id_of(seed, world->owner, world->created_ms);
    return signed_by(&world->identity, world->owner);
}

static void put_play(ph_buf *body, const ph_head *head) {
    const ph_play *play = &head->play;
    ph_buf_put_be(body, 8, head->rank.changed);
    ph_buf_put_be(body, 1, play->origin);
    ph_buf_put_be(body, 1, play->lack);
    ph_buf_put_be(body, 4, play->played_s);
    ph_buf_put_sized(body, 1, ph_text_bytes(play->author));
    ph_buf_put_be(body, 8, play->sitting.began_ms);
    ph_buf_put_be(body, 4, play->sitting.hosted_s);
    ph_buf_put_be(body, 4, play->sitting.played_s);
    ph_buf_put_be(body, 1, play->sitting.players.count);
    for (size_t i = 0; i < play->sitting.players.count; i++)
        ph_buf_put_sized(body, 1, ph_text_bytes(play->sitting.players.names[i]));
    ph_buf_put_sized(body, 1, (ph_bytes){head->restores.bytes, ph_hash_is_set(&head->restores) ? PH_HASH_BYTES : 0});
    ph_buf_put_sized(body, 1, (ph_bytes){head->settled[0], head->settled_count * PH_SETTLED_ID_BYTES});
}

static void read_play(ph_reader *reader, ph_head *head) {
    ph_play *play = &head->play;
    char name[PH_PLAYER_NAME_BYTES];
    head->rank.changed = ph_read_be(reader, 8);
    uint64_t origin = ph_read_be(reader, 1);
    play->origin = origin <= PH_ORIGIN_CHOSEN ? (ph_origin)origin : PH_ORIGIN_UNKNOWN;
    play->lack = (ph_lack)ph_read_be(reader, 1);
    play->played_s = ph_read_be(reader, 4);
    ph_text_clean(play->author, sizeof play->author, ph_read_sized(reader, 1));
    play->sitting.began_ms = ph_read_be(reader, 8);
    play->sitting.hosted_s = ph_read_be(reader, 4);
    play->sitting.played_s = ph_read_be(reader, 4);
    for (uint64_t left = ph_read_be(reader, 1); left > 0; left--)
        ph_players_add(&play->sitting.players, ph_text_clean(name, sizeof name, ph_read_sized(reader, 1)));
    ph_bytes restores = ph_read_sized(reader, 1), settled = ph_read_sized(reader, 1);
    if (restores.len == PH_HASH_BYTES)
        head->restores = ph_hash_from(restores);
    head->settled_count = PH_MIN(settled.len / PH_SETTLED_ID_BYTES, PH_HEAD_MAX_SETTLED);
    if (head->settled_count)
        memcpy(head->settled, settled.data, head->settled_count * PH_SETTLED_ID_BYTES);
    reader->failed |= play->sitting.began_ms > PH_HEAD_MAX_COUNT;
}

void ph_head_sign(ph_head *head, const ph_keypair *author) {
    memcpy(head->author, author->public_key, PH_KEY_BYTES);
    ph_buf body = {0};
    ph_buf_put(&body, HEAD_TAG, sizeof HEAD_TAG);
    ph_buf_put(&body, &head->world, PH_HASH_BYTES);
    ph_buf_put(&body, &head->parent, PH_HASH_BYTES);
    ph_buf_put_be(&body, 8, head->number);
    ph_buf_put(&body, &head->root, PH_HASH_BYTES);
    ph_buf_put(&body, &head->list, PH_HASH_BYTES);
    ph_buf_put_be(&body, 8, head->bytes);
    ph_buf_put_be(&body, 4, head->pieces);
    ph_buf_put_be(&body, 4, head->files);
    ph_buf_put_be(&body, 8, head->created_ms);
    ph_buf_put_be(&body, 8, head->rank.played_s);
    ph_buf_put_be(&body, 4, head->room.present);
    ph_buf_put_be(&body, 1, head->room.port_count);
    for (size_t i = 0; i < head->room.port_count; i++) {
        ph_buf_put_be(&body, 1, head->room.ports[i].udp);
        ph_buf_put_be(&body, 2, head->room.ports[i].port);
    }
    ph_buf_put(&body, head->author, PH_KEY_BYTES);
    put_play(&body, head);
    if (!ph_hash_is_set(&head->content))
        head->content = head->root;
    ph_buf_put(&body, &head->content, PH_HASH_BYTES);
    head->id = ph_hash_of(ph_buf_bytes(&body));
    seal(&head->statement, &body, author);
}

bool ph_head_decode_trusted(ph_head *head, ph_bytes statement) {
    *head = (ph_head){0};
    ph_reader reader = unseal(&head->statement, statement, HEAD_TAG);
    ph_read_into(&reader, &head->world, PH_HASH_BYTES);
    ph_read_into(&reader, &head->parent, PH_HASH_BYTES);
    head->number = ph_read_be(&reader, 8);
    ph_read_into(&reader, &head->root, PH_HASH_BYTES);
    ph_read_into(&reader, &head->list, PH_HASH_BYTES);
    head->bytes = ph_read_be(&reader, 8);
    head->pieces = ph_read_be(&reader, 4);
    head->files = ph_read_be(&reader, 4);
    head->created_ms = ph_read_be(&reader, 8);
    head->rank.played_s = ph_read_be(&reader, 8);
    head->room.present = ph_read_be(&reader, 4);
    head->room.port_count = ph_read_be(&reader, 1);
    if (head->room.port_count > PH_HEAD_MAX_PORTS)
        return false;
    for (size_t i = 0; i < head->room.port_count; i++) {
        head->room.ports[i].udp = ph_read_be(&reader, 1);
        head->room.ports[i].port = ph_read_be(&reader, 2);
    }
    ph_read_into(&reader, head->author, PH_KEY_BYTES);
    if (reader.len) /* the first release's heads end here */
        read_play(&reader, head);
    head->content = reader.len ? ph_hash_from(ph_read_bytes(&reader, PH_HASH_BYTES)) : head->root;
    if (reader.failed)
        return false;
    head->id = ph_hash_of(signed_range(&head->statement));
    return head->number >= 1 && head->number <= PH_HEAD_MAX_COUNT &&
           (head->number > 1) == ph_hash_is_set(&head->parent) && head->rank.played_s <= PH_HEAD_MAX_COUNT &&
           head->rank.changed <= PH_HEAD_MAX_COUNT && head->created_ms <= PH_HEAD_MAX_COUNT &&
           head->bytes <= PH_WORLD_MAX_BYTES && head->pieces >= 1 && head->pieces <= PH_WORLD_MAX_PIECES;
}

bool ph_head_decode(ph_head *head, ph_bytes statement) {
    return ph_head_decode_trusted(head, statement) && signed_by(&head->statement, head->author);
}

int ph_head_compare(const ph_head *a, const ph_head *b) {
    int by_rank = ph_rank_compare(&a->rank, &b->rank);
    if (by_rank)
        return by_rank;
    if (a->number != b->number)
        return a->number > b->number ? 1 : -1;
    return memcmp(&a->id, &b->id, PH_HASH_BYTES);
}

typedef struct {
    char tag[sizeof HOLDS_TAG];
    ph_hash version;
} holding;

static holding holding_of(const ph_hash *version) {
    holding message = {.version = *version};
    memcpy(message.tag, HOLDS_TAG, sizeof HOLDS_TAG);
    return message;
}

ph_countersignature ph_countersign(const ph_hash *version, const ph_keypair *holder) {
    ph_countersignature made = {.version = *version};
    memcpy(made.key, holder->public_key, PH_KEY_BYTES);
    holding message = holding_of(version);
    ph_sign(made.signature, (ph_bytes){(const uint8_t *)&message, sizeof message}, holder);
    return made;
}

bool ph_countersignature_valid(const ph_countersignature *countersignature) {
    holding message = holding_of(&countersignature->version);
    return ph_verify(countersignature->signature, (ph_bytes){(const uint8_t *)&message, sizeof message},
                     countersignature->key);
}
