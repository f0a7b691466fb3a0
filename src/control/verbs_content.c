/* The verbs that read and write files: only files where the mod keeps its own, and through no link. */
#include "base/text.h"
#include "control/request.h"
#include "nodera/export.h"
#include "nodera/fetch.h"
#include "nodera/nodera_home.h"
#include "nodera/publish.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define OUTSIDE "%s is outside every directory this node may touch: %s"
enum { PROGRESS_MS = 2000, DEFAULT_TIMEOUT_S = 60, MAX_TIMEOUT_S = 3600 };

static const char *path_arg(ph_request *r, size_t index) {
    ph_bytes path = ph_arg_bytes(r, index);
    return path.len ? (const char *)path.data : r->line.args[index];
}

/* Whether the path is a file in a `nodera/FOLDER` folder, or for a region in the state folder's background writer. */
static bool is_the_mods(const char *path, const char *folder, bool is_region) {
    char *above = ph_strdup(path), *parent = dirname(above), *background = ph_nodera_path(NULL, true, "spool");
    char *shape = ph_format("/*/nodera/%s", folder), *real = realpath(parent, NULL);
    bool fits = fnmatch(is_region ? "*.bin" : "*.nar", path, 0) == 0 && !strstr(path, "/../") &&
                (is_region ? strcmp(parent, background) == 0 : fnmatch(shape, real ? real : parent, 0) == 0);
    free(real);
    free(shape);
    free(background);
    free(above);
    return fits;
}

static int open_source(const char *path, bool is_region, int *fd, ph_error *error) {
    struct stat found;
    if (!is_the_mods(path, "spool", is_region))
        return ph_refuse(error, OUTSIDE, is_region ? "snapshot path" : "archive path", path);
    *fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (*fd >= 0 && fstat(*fd, &found) == 0 && S_ISREG(found.st_mode))
        return 0;
    if (*fd >= 0)
        close(*fd);
    return ph_refuse(error, "cannot read archive file: %s", path);
}

static long long number_of(const json_t *result, const char *key) {
    return json_integer_value(json_object_get(result, key));
}

static void give_root(ph_request *r, json_t *result) {
    ph_reply(r, "%s %lld %lld", json_string_value(json_object_get(result, "root")), number_of(result, "version"),
             number_of(result, "pieces"));
}

static int seed(ph_request *r, ph_error *error) {
    bool is_region = strcmp(r->line.verb, "NODERA-SEED") != 0;
    if (!*r->line.args[1])
        return ph_refuse(error, "missing worldId/%s path", is_region ? "snapshot" : "archive");
    int fd = -1, status = ph_arg_world(r, error);
    if (status || (status = open_source(path_arg(r, 1), is_region, &fd, error)))
        return status;
    ph_publish_file(r->nodera, &r->world, is_region ? PH_SOURCE_REGION : PH_SOURCE_ARCHIVE, fd, (ph_bytes){0},
                    ph_request_await(r, give_root));
    return 0;
}

static void give_identity(ph_request *r, json_t *result) {
    ph_world_identity identity;
    ph_hash root;
    ph_buf out = {0};
    ph_world_identity_open(&identity, ph_buf_bytes(&r->decoded[3]));
    ph_unhex(&root, sizeof root, json_string_value(json_object_get(result, "root")));
    identity.encrypted = true;
    identity.manifest_ref = ph_hash_bytes(&root);
    json_t *text = ph_json_base64(ph_world_identity_sign(&out, identity, &r->nodera->keypair));
    ph_reply(r, "%s %lld", json_string_value(text), number_of(result, "version"));
    json_decref(text);
    ph_buf_free(&out);
}

static int rekey(ph_request *r, ph_error *error) {
    ph_world_identity identity;
    ph_bytes password = ph_arg_bytes(r, 2);
    int fd = -1, status = ph_arg_world(r, error);
    if (status)
        return status;
    if (!*r->line.args[1] || !password.len)
        return ph_refuse(error, "missing %s", *r->line.args[1] ? "password" : "archive path");
    if (!ph_world_identity_open(&identity, ph_arg_bytes(r, 3)))
        return ph_refuse(error, "missing or malformed world identity");
    if (memcmp(identity.world, &r->world, PH_HASH_BYTES) != 0)
        return ph_refuse(error, "worldId mismatch");
    if (memcmp(identity.author_key, r->nodera->keypair.public_key, PH_KEY_BYTES) != 0)
        return ph_refuse(error, "not the author of this world");
    if ((status = open_source(path_arg(r, 1), false, &fd, error)))
        return status;
    ph_publish_file(r->nodera, &r->world, PH_SOURCE_ARCHIVE, fd, password, ph_request_await(r, give_identity));
    return 0;
}

static void give_size(ph_request *r, json_t *result) {
    ph_reply(r, "%lld %lld", number_of(result, "bytes"), number_of(result, "version"));
}

static void write_archive(ph_request *r, json_t *result PH_UNUSED) {
    ph_export_start(r->nodera, &(ph_export){.world = r->world, .lane = PH_ARCHIVE_LANE, .path = path_arg(r, 1)},
                    ph_request_await(r, give_size));
}

static void on_progress(void *context, json_t *event) {
    ph_request *r = context;
    uint64_t held = (uint64_t)number_of(event, "held"), now_ms = uv_now(r->nodera->loop);
    if (!held || held == r->said || now_ms - r->said_ms < PROGRESS_MS)
        return;
    char line[64];
    snprintf(line, sizeof line, "NODERA-PROGRESS %lld %lld", (long long)held, number_of(event, "count"));
    ph_request_say(r, line);
    r->said = held;
    r->said_ms = now_ms;
}

static int archive(ph_request *r, ph_error *error) {
    if (!*r->line.args[1])
        return ph_refuse(error, "missing worldId/destination path");
    int status = ph_arg_world(r, error);
    if (status)
        return status;
    if (!is_the_mods(path_arg(r, 1), "fetch", false))
        return ph_refuse(error, OUTSIDE, "archive destination", path_arg(r, 1));
    int64_t timeout_s = ph_arg_number(r, 2, 0);
    timeout_s = timeout_s > 0 ? PH_MIN(timeout_s, MAX_TIMEOUT_S) : DEFAULT_TIMEOUT_S;
    r->progress = (ph_events){on_progress, r};
    r->said_ms = uv_now(r->nodera->loop);
    ph_world_fetch(r->nodera, &(ph_world_request){r->world, 0, 1000 * (uint64_t)timeout_s},
                   ph_request_await(r, write_archive));
    return 0;
}

static void give_hash(ph_request *r, json_t *result) {
    ph_reply(r, "%lld %s", number_of(result, "bytes"), json_string_value(json_object_get(result, "hash")));
}

static int fetch_region(ph_request *r, ph_error *error) {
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
    if (strlen(args[5]) > 1 || !ph_public_world_newest(ph_public_world_find(r->nodera, &r->world), lane, true))
        return ph_refuse(error, "no manifest known for region %s of world %.12s", lane, args[0]);
    if (!is_the_mods(path_arg(r, 4), "spool", true))
        return ph_refuse(error, OUTSIDE, "region destination", path_arg(r, 4));
    ph_export_start(r->nodera, &(ph_export){.world = r->world, .lane = lane, .path = path_arg(r, 4)},
                    ph_request_await(r, give_hash));
    return 0;
}

const ph_verb ph_content_verbs[] = {{"SEED", seed},       {"SEED-REGION", seed},          {"REKEY", rekey},
                                    {"ARCHIVE", archive}, {"FETCH-REGION", fetch_region}, {0}};
