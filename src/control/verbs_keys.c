/* The verbs that sign something. */
#include "base/text.h"
#include "control/internal.h"
#include "nodera/owner_gossip.h"
#include "nodera/world_keys.h"
#include "os/clock.h"

#include <strings.h>

enum { MAX_DELEGATION_S = 43200 };

/* Frees *object. */
static int reply_object(ph_control_request *r, ph_buf *object) {
    ph_buf text = {0};
    ph_base64_encode(&text, ph_buf_bytes(object));
    ph_reply(r, "%s", (const char *)text.data);
    ph_buf_free(&text);
    ph_buf_free(object);
    return 0;
}

static bool flag(const ph_control_request *r, size_t index) {
    return strcmp(r->line.args[index], "1") == 0 || strcasecmp(r->line.args[index], "true") == 0;
}

static int identity(ph_control_request *r, ph_error *error PH_UNUSED) {
    char id[PH_UUID_TEXT_BYTES];
    uint8_t spki[PH_SPKI_BYTES];
    json_t *key = ph_json_base64(ph_key_spki(spki, ph_nodera_node_keypair(r->node)->public_key));
    ph_reply(r, "%s %s", ph_uuid_text(id, ph_nodera_node_id(r->node)), json_string_value(key));
    json_decref(key);
    return 0;
}

static int world_id(ph_control_request *r, ph_error *error) {
    const ph_keypair *own = ph_nodera_node_keypair(r->node);
    ph_world_identity identity = {.world = r->world.bytes,
                                  .author = *ph_nodera_node_id(r->node),
                                  .created_at = ph_arg_number(r, 1, 0),
                                  .shared = flag(r, 2),
                                  .listed = flag(r, 3),
                                  .encrypted = flag(r, 4),
                                  .manifest_ref = ph_arg_bytes(r, 5)};
    ph_keypair key;
    bool is_pinned = ph_unhex(&r->world, sizeof r->world, r->line.args[6]);
    if (!is_pinned)
        ph_world_id_derive(r->world.bytes, ph_arg_bytes(r, 0), own->public_key, identity.created_at);
    if (!is_pinned || ph_world_key_load(&r->world, false, &key, NULL) == 0) {
        int status = ph_owner_claim(r->node, &r->world, identity.created_at, error);
        if (status)
            return status;
    }
    ph_buf out = {0};
    ph_world_identity_sign(&out, identity, own);
    return reply_object(r, &out);
}

static bool parse_uuid(ph_node_id *id, const char *text) {
    char digits[PH_UUID_TEXT_BYTES] = "";
    for (size_t i = 0, len = 0; text[i] && i < sizeof digits - 1; i++)
        if (text[i] != '-')
            digits[len++] = text[i];
    return strlen(text) == sizeof digits - 1 && ph_unhex(id, sizeof *id, digits);
}

static int grant(ph_control_request *r, ph_error *error) {
    int64_t role = ph_arg_number(r, 3, 0);
    ph_grant given = {.world = r->world.bytes,
                      .subject_key = ph_key_raw(ph_arg_bytes(r, 2)),
                      .role = (uint8_t)role,
                      .grant_version = ph_arg_number(r, 4, 0),
                      .granter = *ph_nodera_node_id(r->node)};
    int status = ph_arg_world(r, error);
    if (status)
        return status;
    if (!parse_uuid(&given.subject, r->line.args[1]))
        return ph_refuse(error, "Invalid UUID string: %s", r->line.args[1]);
    if (role < 0 || role > PH_GRANT_OWNER)
        return ph_refuse(error, "unknown WorldRole ordinal: %lld", (long long)role);
    if (!given.subject_key)
        return ph_refuse(error, "v2 grant requires a non-empty subjectPublicKey");
    if (given.grant_version < 0)
        return ph_refuse(error, "a grant's version cannot be negative");
    ph_buf out = {0};
    ph_owner_take_grant(r->node, &r->world, ph_grant_sign(&out, given, ph_nodera_node_keypair(r->node)), NULL);
    return reply_object(r, &out);
}

static int delegate(ph_control_request *r, ph_error *error) {
    char id[PH_UUID_TEXT_BYTES];
    int64_t life_s = ph_arg_number(r, 2, 0);
    ph_delegation delegation = {.worker = ph_text_bytes(ph_uuid_text(id, ph_nodera_node_id(r->node))),
                                .session_key = ph_key_raw(ph_arg_bytes(r, 1)),
                                .world = r->world.bytes,
                                .not_after = (int64_t)ph_unix_ms() +
                                             1000 * (life_s > 0 ? PH_MIN(life_s, MAX_DELEGATION_S) : MAX_DELEGATION_S)};
    if (ph_arg_world(r, NULL))
        return ph_refuse(error, "cannot mint session delegation");
    if (!delegation.session_key)
        return ph_refuse(error, "a delegation needs the session's public key");
    ph_buf out = {0};
    ph_delegation_sign(&out, delegation, ph_nodera_node_keypair(r->node));
    return reply_object(r, &out);
}

static int prove(ph_control_request *r, ph_error *error) {
    ph_admin_proof proof = {.world = r->world.bytes,
                            .challenge = ph_arg_bytes(r, 1),
                            .claimant = *ph_nodera_node_id(r->node),
                            .issued_at = (int64_t)ph_unix_ms()};
    ph_keypair key;
    int status = ph_arg_world(r, error);
    if (status || (status = ph_world_key_load(&r->world, false, &key, error)))
        return status;
    if (!proof.challenge.len)
        return ph_refuse(error, "a proof needs a challenge");
    ph_buf out = {0};
    ph_admin_proof_sign(&out, proof, &key);
    return reply_object(r, &out);
}

const ph_verb ph_key_verbs[] = {{"IDENTITY", identity}, {"WORLDID", world_id}, {"GRANT", grant},
                                {"DELEGATE", delegate}, {"PROVE", prove},      {0}};
