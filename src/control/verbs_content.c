/* The verbs that read and write files: only files where the mod keeps its own, and through no link. */
#include "base/json.h"
#include "base/text.h"
#include "control/internal.h"
#include "nodera/export.h"
#include "nodera/fetch.h"
#include "nodera/nodera_home.h"
#include "nodera/publish.h"
#include "nodera/region_fetch.h"
#include "os/fs.h"
#include "os/fs_path.h"

#include <stdio.h>

#define OUTSIDE "%s is outside every directory this node may touch: %s"
enum { PROGRESS_MS = 2000, DEFAULT_TIMEOUT_S = 60, MAX_TIMEOUT_S = 3600 }; /* the first two are a stock worker's */

static const char *path_arg(ph_control_request *r, size_t index) {
    ph_bytes path = ph_arg_bytes(r, index);
    return path.len ? (const char *)path.data : r->line.args[index];
}

/* Whether the path is a file in a `nodera/FOLDER` folder, or for a region in the state folder's `spool`. */
static bool is_the_mods(const char *given, const char *folder, bool is_region) {
    char *path = ph_path_with_slashes(ph_strdup(given)), *parent = ph_path_parent(path), *real;
    char *spool = ph_path_with_slashes(ph_nodera_path(NULL, true, "spool")), *shape = ph_format("**/nodera/%s", folder);
    ph_fs_real_path(parent, &real);
    bool fits = ph_path_is_absolute(path) && !strstr(path, "/../") &&
                ph_path_matches(is_region ? "*.bin" : "*.nar", ph_path_name(path)) &&
                (is_region ? strcmp(parent, spool) == 0 : ph_path_matches(shape, real ? real : parent));
    free(real);
    free(shape);
    free(spool);
    free(parent);
    free(path);
    return fits;
}

static int open_source(const char *path, bool is_region, uv_file *file, ph_error *error) {
    ph_fs_info found;
    if (!is_the_mods(path, "spool", is_region))
        return ph_refuse(error, OUTSIDE, is_region ? "snapshot path" : "archive path", path);
    *file = ph_fs_open(path, PH_FS_READ_NO_LINK);
    if (*file >= 0 && ph_fs_fstat(*file, &found) == 0 && found.kind == PH_FS_FILE)
        return 0;
    ph_fs_close(*file);
    return ph_refuse(error, "cannot read archive file: %s", path);
}

static uint64_t timeout_arg_ms(const ph_control_request *r, size_t index) {
    int64_t timeout_s = ph_arg_number(r, index, 0);
    return 1000 * (uint64_t)(timeout_s > 0 ? PH_MIN(timeout_s, MAX_TIMEOUT_S) : DEFAULT_TIMEOUT_S);
}

static void give_root(ph_control_request *r, json_t *result) {
    ph_reply(r, "%s %lld %lld", ph_field_text(result, "root"), ph_field_number(result, "version"),
             ph_field_number(result, "pieces"));
}

static int seed(ph_control_request *r, ph_error *error) {
    bool is_region = strcmp(r->line.verb, "NODERA-SEED") != 0;
    if (!*r->line.args[1])
        return ph_refuse(error, "missing worldId/%s path", is_region ? "snapshot" : "archive");
    uv_file file;
    int status = ph_arg_world(r, error);
    if (status || (status = open_source(path_arg(r, 1), is_region, &file, error)))
        return status;
    if (is_region) {
        ph_publish_region(r->node, &r->world, file, ph_control_await(r, give_root));
    } else {
        ph_publish_note_missing_password(r->node, &r->world);
        ph_publish_archive(r->node, &r->world, file, (ph_bytes){0}, ph_control_await(r, give_root));
    }
    return 0;
}

static void give_identity(ph_control_request *r, json_t *result) {
    ph_world_identity identity;
    ph_hash root;
    ph_buf out = {0};
    ph_world_identity_open(&identity, ph_buf_bytes(&r->decoded[3]));
    ph_unhex(&root, sizeof root, ph_field_text(result, "root"));
    identity.encrypted = true;
    identity.manifest_ref = ph_hash_bytes(&root);
    json_t *text = ph_json_base64(ph_world_identity_sign(&out, identity, ph_nodera_node_keypair(r->node)));
    ph_reply(r, "%s %lld", json_string_value(text), ph_field_number(result, "version"));
    json_decref(text);
    ph_buf_free(&out);
}

static int rekey(ph_control_request *r, ph_error *error) {
    ph_world_identity identity;
    ph_bytes password = ph_arg_bytes(r, 2);
    uv_file file;
    int status = ph_arg_world(r, error);
    if (status)
        return status;
    if (!password.len)
        ph_publish_note_missing_password(r->node, &r->world);
    if (!*r->line.args[1] || !password.len)
        return ph_refuse(error, "missing %s", *r->line.args[1] ? "password" : "archive path");
    if (!ph_world_identity_open(&identity, ph_arg_bytes(r, 3)))
        return ph_refuse(error, "missing or malformed world identity");
    if (memcmp(identity.world, &r->world, PH_HASH_BYTES) != 0)
        return ph_refuse(error, "worldId mismatch");
    if (memcmp(identity.author_key, ph_nodera_node_keypair(r->node)->public_key, PH_KEY_BYTES) != 0)
        return ph_refuse(error, "not the author of this world");
    if ((status = open_source(path_arg(r, 1), false, &file, error)))
        return status;
    ph_publish_archive(r->node, &r->world, file, password, ph_control_await(r, give_identity));
    return 0;
}

static void give_size(ph_control_request *r, json_t *result) {
    ph_reply(r, "%lld %lld", ph_field_number(result, "bytes"), ph_field_number(result, "version"));
}

static void write_archive(ph_control_request *r, json_t *result PH_UNUSED) {
    ph_export_file(r->node, &r->world, path_arg(r, 1), ph_control_await(r, give_size));
}

static void on_progress(void *context, json_t *event) {
    ph_control_request *r = context;
    if (!r->control)
        return;
    uint64_t held = (uint64_t)ph_field_number(event, "held"), now_ms = uv_now(r->control->loop);
    if (!held || held == r->said || now_ms - r->said_ms < PROGRESS_MS)
        return;
    char line[64];
    snprintf(line, sizeof line, "NODERA-PROGRESS %lld %lld", (long long)held, ph_field_number(event, "count"));
    ph_control_say(r, line);
    r->said = held;
    r->said_ms = now_ms;
}

static int archive(ph_control_request *r, ph_error *error) {
    if (!*r->line.args[1])
        return ph_refuse(error, "missing worldId/destination path");
    int status = ph_arg_world(r, error);
    if (status)
        return status;
    if (!is_the_mods(path_arg(r, 1), "fetch", false))
        return ph_refuse(error, OUTSIDE, "archive destination", path_arg(r, 1));
    r->progress = (ph_events){on_progress, r};
    r->said_ms = uv_now(r->control->loop);
    ph_world_fetch_start(r->node, &(ph_world_fetch_request){.world = r->world, .timeout_ms = timeout_arg_ms(r, 2)},
                         ph_control_await(r, write_archive));
    return 0;
}

static void give_hash(ph_control_request *r, json_t *result) {
    ph_reply(r, "%lld %s", ph_field_number(result, "bytes"), ph_field_text(result, "hash"));
}

static int fetch_region(ph_control_request *r, ph_error *error) {
    const char *const *args = r->line.args;
    if (!*args[4])
        return ph_refuse(error, "missing worldId/dimension/destination path");
    if (!strchr(args[1], ':'))
        return ph_refuse(error, "dimension must be namespace:path, got %s", args[1]);
    int status = ph_arg_world(r, error);
    if (status)
        return status;
    char lane[PH_LANE_NAME_BYTES];
    snprintf(lane, sizeof lane, "Region[%s @ %d,%d]", args[1], (int)ph_arg_number(r, 2, 0),
             (int)ph_arg_number(r, 3, 0));
    ph_region_request request = {
        .world = r->world, .lane = lane, .path = path_arg(r, 4), .timeout_ms = timeout_arg_ms(r, 6)};
    if (strlen(args[5]) > 1 && !ph_unhex(&request.root, sizeof request.root, args[5]))
        return ph_refuse(error, "malformed index root");
    if (!is_the_mods(request.path, "spool", true))
        return ph_refuse(error, OUTSIDE, "region destination", request.path);
    ph_region_fetch_start(r->node, &request, ph_control_await(r, give_hash));
    return 0;
}

const ph_verb ph_content_verbs[] = {{"SEED", seed},       {"SEED-REGION", seed},          {"REKEY", rekey},
                                    {"ARCHIVE", archive}, {"FETCH-REGION", fetch_region}, {0}};
