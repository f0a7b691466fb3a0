#include "world/people.h"

#include "base/text.h"
#include "os/clock.h"

#include <strings.h>

#define RECORD_KIND "person"
enum { MIN_ID_DIGITS = 4 };

typedef struct {
    uint8_t key[PH_KEY_BYTES];
    char name[PH_PERSON_NAME_BYTES];
} person;

static const char *const role_names[] = {"banned", "play", "host", "owner"};

static void collect(void *context, const ph_hash *world PH_UNUSED, ph_bytes key, ph_bytes name) {
    person p;
    if (key.len != PH_KEY_BYTES)
        return;
    memcpy(p.key, key.data, PH_KEY_BYTES);
    ph_text_clean(p.name, sizeof p.name, name);
    ph_buf_put(context, &p, sizeof p);
}

/* The caller frees *people. */
static int load(ph_store *store, const ph_hash *world, person **people, size_t *count, ph_error *error) {
    ph_buf all = {0};
    int status = ph_record_each(store, world, RECORD_KIND, collect, &all, error);
    *people = (person *)all.data;
    *count = all.len / sizeof **people;
    return status;
}

int ph_people_note(ph_store *store, const ph_hash *world, const uint8_t key[PH_KEY_BYTES], const char *name,
                   ph_error *error) {
    person *people;
    size_t count;
    bool known = false;
    int status = load(store, world, &people, &count, error);
    for (size_t i = 0; i < count; i++)
        known |= memcmp(people[i].key, key, PH_KEY_BYTES) == 0 && strcmp(people[i].name, name) == 0;
    if (!status && !known && count >= PH_MAX_PEOPLE)
        status = ph_record_delete(store, world, RECORD_KIND, (ph_bytes){people[0].key, PH_KEY_BYTES}, error);
    free(people);
    return status || known
               ? status
               : ph_record_put(store, world, RECORD_KIND, (ph_bytes){key, PH_KEY_BYTES}, ph_text_bytes(name), error);
}

int ph_people_name(ph_store *store, const ph_hash *world, const uint8_t key[PH_KEY_BYTES], ph_buf *name) {
    return ph_record_get(store, world, RECORD_KIND, (ph_bytes){key, PH_KEY_BYTES}, name, NULL);
}

static json_t *person_json(const ph_grants *grants, const person *p) {
    return json_pack("{so so ss ss}", "world", ph_json_hex(&grants->world, PH_HASH_BYTES), "key",
                     ph_json_hex(p->key, PH_KEY_BYTES), "name", p->name, "role",
                     role_names[ph_grants_room_role(grants, p->key)]);
}

int ph_people_list(ph_store *store, const ph_world *world, const ph_events *events, ph_error *error) {
    ph_grants grants = ph_grants_of(world);
    person *people, everyone = {.name = "everyone"};
    size_t count;
    int status = load(store, &world->id, &people, &count, error);
    if (!status)
        status = ph_grants_load(store, &grants, error);
    for (size_t i = 0; !status && i <= count; i++) {
        const person *p = i < count ? &people[i] : &everyone;
        char key[2 * MIN_ID_DIGITS + 1] = "";
        ph_emit(events, "person", person_json(&grants, p), "%-8s  %-6s  %s",
                i < count ? ph_hex(key, p->key, MIN_ID_DIGITS) : key, role_names[ph_grants_room_role(&grants, p->key)],
                i < count ? p->name : "everyone else");
    }
    ph_grants_free(&grants);
    free(people);
    return status;
}

static bool is_called(const person *p, const char *who) {
    char key[2 * PH_KEY_BYTES + 1], id[PH_NODE_ID_TEXT_BYTES];
    ph_node_id node = ph_node_id_of(p->key, 0);
    size_t len = strlen(who);
    return strcasecmp(p->name, who) == 0 ||
           (len >= MIN_ID_DIGITS &&
            (strncasecmp(ph_hex(key, p->key, PH_KEY_BYTES), who, len) == 0 ||
             strncasecmp(ph_hex(id, &node, sizeof node), who, PH_MIN(len, 2 * (sizeof node - 1))) == 0));
}

static int find(ph_store *store, const ph_world *world, const char *who, person *found, ph_error *error) {
    *found = (person){.name = "everyone"};
    if (strcasecmp(who, found->name) == 0)
        return 0;
    person *people;
    size_t count, matches = 0;
    int status = load(store, &world->id, &people, &count, error);
    for (size_t i = 0; i < count; i++)
        if (is_called(&people[i], who) && ++matches)
            *found = people[i];
    free(people);
    if (!matches && ph_unhex(found->key, PH_KEY_BYTES, who) && ++matches)
        ph_text_clean(found->name, sizeof found->name, ph_text_bytes("that key"));
    if (status || matches == 1)
        return status;
    return ph_fail_because(error, matches ? PH_ERR_AMBIGUOUS : PH_ERR_NOT_FOUND, "which_person",
                           "%s \"%s\" has been in the room of %s.", matches ? "More than one" : "Nobody called", who,
                           world->name);
}

int ph_people_grant(ph_store *store, const ph_world *world, const ph_keypair *owner, const char *who, uint8_t role,
                    const ph_events *events, ph_error *error) {
    static const char *const meanings[] = {
        [PH_GRANT_BANNED] = "is banned. A new key would get back in",
        [PH_GRANT_MEMBER] = "may play, but not host",
        [PH_GRANT_OPERATOR] = "may play and host",
        [PH_GRANT_OWNER] = ("is now the owner, and alone says who may do what. You may still play and host. The others "
                            "learn of it as soon as you are in the room with one of them"),
    };
    ph_grants grants = ph_grants_of(world);
    person p;
    int status = ph_grants_load(store, &grants, error);
    if (!status && (!world->identity.len || memcmp(ph_grants_owner(&grants), owner->public_key, PH_KEY_BYTES) != 0))
        status = ph_fail(error, PH_ERR_REFUSED,
                         "Only the owner of %s can say who may do what: the player who first shared it, or to whom it "
                         "was passed on.",
                         world->name);
    if (!status && !(status = find(store, world, who, &p, error)) && role == PH_GRANT_OWNER &&
        memcmp(p.key, ph_everyone, PH_KEY_BYTES) == 0)
        status = ph_fail_because(error, PH_ERR_USAGE, "which_person", "A world has one owner. Name a person.");
    if (!status) {
        const ph_grant_entry *entry = ph_grants_issue(&grants, owner, p.key, role, ph_unix_ms());
        status = entry ? ph_grants_save(store, &grants, entry, error)
                       : ph_fail(error, PH_ERR_REFUSED, "That is your own key, or the world has %d grants already.",
                                 PH_MAX_GRANTS);
    }
    json_t *fields = status ? NULL : person_json(&grants, &p);
    if (fields && role == PH_GRANT_BANNED)
        json_object_set_new(fields, "cause", json_string("banned_key"));
    if (!status)
        ph_emit(events, "granted", fields, "In %s, %s %s.", world->name, p.name, meanings[role]);
    ph_grants_free(&grants);
    return status;
}
