#include "session/session.h"

#include "base/text.h"
#include "io/timer.h"
#include "os/file.h"
#include "os/named_lock.h"
#include "room/room_mesh.h"
#include "session/code_seeds.h"
#include "wire/member_status.h"
#include "world/marker.h"
#include "world/unpack.h"
#include "world/worker.h"

#include <stdio.h>
#include <unistd.h>

#define MINECRAFT_PORT 25565

struct ph_party {
    uv_loop_t *loop;
    ph_party_config config;
    char *texts[8]; /* what the config points to */
    ph_worker *worker;
    ph_papers papers;
    bool filing, stopping, follows_minecraft;
    uint8_t seed[PH_FOUNDER_SEED_BYTES];
    int claim; /* of this node's place in the room */
    ph_venue *venue;
    ph_room *room;
    ph_play *play;
    ph_room_mesh *mesh;
    ph_keeper *keeper; /* in a room with a world */
    ph_stint *stint;   /* a host's in one without */
    bool serving;
    ph_timer *end;
    ph_error error;
};

/* It has copies of what it needs, since it may outlive the party. */
typedef struct {
    ph_party *party;
    char *folder;
    bool hosts, makes_folder, new_code;
    ph_keypair keypair;
    ph_shares shares;
    ph_invite invite;
    ph_papers papers;
} errand;

static void release(void *data) {
    errand *e = data;
    free(e->folder);
    ph_grants_free(&e->papers.grants);
}

static void run_errand(ph_party *party, int (*work)(void *, ph_store *, ph_progress *, ph_error *),
                       void (*done)(void *, const ph_error *)) {
    const ph_party_config *config = &party->config;
    errand e = {.party = party,
                .folder = ph_strdup_or_null(config->hosting.folder),
                .hosts = config->hosts,
                .makes_folder = config->hosting.run != NULL,
                .new_code = config->new_code,
                .keypair = config->self->keypair,
                .shares = config->shares,
                .invite = party->venue ? *ph_venue_invite(party->venue) : config->invite,
                .papers.charter = party->papers.charter};
    if (!party->worker)
        party->worker = ph_worker_new(party->loop, NULL);
    ph_worker_run(party->worker, &(ph_errand){.work = work, .done = done, .release = release}, &e, sizeof e);
}

static void take_papers(ph_party *party, errand *e) {
    ph_grants_free(&party->papers.grants);
    party->papers = e->papers;
    e->papers.grants = (ph_grants){0};
}

static void on_end(void *context) {
    ph_party *party = context;
    ph_venue_close(party->venue);
    ph_worker_close(party->worker);
    ph_timer_close(party->end);
    if (party->claim >= 0)
        close(party->claim);
    party->config.ended(party->config.context, party->error.code ? &party->error : NULL);
    for (size_t i = 0; i < PH_COUNT(party->texts); i++)
        free(party->texts[i]);
    ph_grants_free(&party->papers.grants);
    free(party);
}

static void on_part_ended(void *context, const ph_error *error) {
    ph_party *party = context;
    if (error && !party->error.code)
        party->error = *error;
    party->stint = NULL;
    party->stopping = true;
    ph_timer_after(party->end, 0);
}

void ph_party_stop(ph_party *party) {
    if (party->keeper)
        ph_keeper_stop(party->keeper);
    else if (party->stint)
        ph_stint_stop(party->stint, party->stopping);
    else
        ph_timer_after(party->end, 0);
    party->stopping = true;
}

static void on_failed(void *context, const ph_error *error) {
    ph_party *party = context;
    if (!party->error.code)
        party->error = *error;
    if (!party->stopping)
        ph_party_stop(party);
}

static void send_charter(void *context, ph_peer *peer) {
    const ph_party *party = context;
    if (party->papers.has_charter)
        ph_peer_send(peer, &ph_kind_charter, &(ph_charter_notice){.charter = ph_charter_bytes(&party->papers.charter)});
}

static int note_server(void *data, ph_store *store, ph_progress *progress PH_UNUSED, ph_error *error) {
    const errand *e = data;
    return ph_papers_note_server(store, &e->papers.charter.world.id, e->invite.server, error);
}

static void on_lasting_server(void *context) {
    ph_party *party = context;
    if (strcmp(party->papers.server, ph_venue_invite(party->venue)->server) != 0)
        run_errand(party, note_server, NULL);
}

static void start_keeper(ph_party *party) {
    const ph_party_config *config = &party->config;
    if (party->keeper || party->stopping || !party->papers.has_charter || !party->venue ||
        !ph_venue_is_invitable(party->venue))
        return;

    party->keeper = ph_keeper_new(party->loop,
                                  &(ph_keeper_config){.self = config->self,
                                                      .events = config->events,
                                                      .venue = party->venue,
                                                      .room = party->room,
                                                      .play = party->play,
                                                      .mesh = ph_room_mesh_get(party->mesh),
                                                      .hosting = &config->hosting,
                                                      .shares = config->hosts ? &config->shares : NULL,
                                                      .copy = config->copy,
                                                      .lasting_server = on_lasting_server,
                                                      .ended = on_part_ended,
                                                      .context = party},
                                  &party->papers);
    if (config->chartered)
        config->chartered(config->context, &party->papers.charter.world);
}

/* Better now than at the moment of taking over. */
static int check_folder(const errand *e, ph_error *error) {
    ph_marker marker;
    bool empty = true;
    if (!e->folder || e->hosts ||
        (ph_marker_read(e->folder, &marker, NULL) == 0 &&
         ph_hash_equal(&marker.world.id, &e->papers.charter.world.id)) ||
        (ph_unpack_inspect(e->folder, &empty, NULL) == 0 && empty))
        return 0;
    return ph_fail(error, PH_ERR_NOT_EMPTY, "%s holds something other than %s. Give --world a new or empty folder.",
                   e->folder, e->papers.charter.world.name);
}

static int file_charter(void *data, ph_store *store, ph_progress *progress PH_UNUSED, ph_error *error) {
    errand *e = data;
    int status = check_folder(e, error);
    return status ? status : ph_papers_file(store, &e->papers, error);
}

static void on_filed(void *data, const ph_error *error) {
    errand *e = data;
    ph_party *party = e->party;
    party->filing = error != NULL;
    if (error && error->code != PH_ERR_NOT_EMPTY && !party->config.hosting.run && !party->config.only_keeps) {
        ph_emit_notice(party->config.events, "copy_failed", "You can play, but get no copy of the world. %s",
                       error->message);
    } else if (error) {
        on_failed(party, error);
    } else {
        take_papers(party, e);
        for (ph_peer *peer = NULL; party->mesh && (peer = ph_mesh_next(ph_room_mesh_get(party->mesh), peer));)
            send_charter(party, peer);
        start_keeper(party);
    }
}

static void on_charter(void *context, ph_peer *peer PH_UNUSED, const ph_message *message) {
    ph_party *party = context;
    const ph_charter *had = &party->papers.charter;
    ph_charter fresh;
    if (party->filing || party->stint || ph_charter_open(&fresh, ph_as_charter(message)->charter) ||
        !ph_code_equal(&fresh.code, &ph_venue_invite(party->venue)->code) ||
        (party->papers.has_charter && (fresh.serial <= had->serial || !ph_hash_equal(&fresh.world.id, &had->world.id))))
        return;
    party->papers.charter = fresh;
    party->filing = true;
    run_errand(party, file_charter, on_filed);
}

static void on_room_news(void *context, ph_member *member PH_UNUSED) {
    const ph_party *party = context;
    if (party->keeper)
        ph_keeper_stir(party->keeper);
}

static void on_left(void *context, ph_member *member, bool said_goodbye) {
    const ph_party *party = context;
    ph_member_info info = ph_member_describe(member);
    if (party->keeper && said_goodbye)
        ph_keeper_on_goodbye(party->keeper, &info.id);
    on_room_news(context, member);
}

static bool admits(void *context, const uint8_t key[PH_KEY_BYTES]) {
    const ph_party *party = context;
    return party->keeper
               ? ph_keeper_admits(party->keeper, key)
               : !party->papers.has_charter || ph_grants_room_role(&party->papers.grants, key) != PH_GRANT_BANNED;
}

static void on_opened(void *context, ph_room *room, ph_play *play) {
    static const ph_room_observer on_room = {.left = on_left, .changed = on_room_news, .admits = admits};
    static const ph_handler handlers[] = {{&ph_kind_charter, on_charter}, {0}};
    static const ph_mesh_observer on_mesh = {.handlers = handlers, .up = send_charter};
    ph_party *party = context;
    party->room = room;
    party->play = play;
    party->mesh = ph_room_mesh_new(party->loop, room, party->config.self, &ph_venue_invite(party->venue)->code,
                                   party->config.only_keeps);
    ph_mesh_observe(ph_room_mesh_get(party->mesh), &on_mesh, party);
    ph_room_observe(room, &on_room, party);
}

static void on_closing(void *context) {
    ph_party *party = context;
    ph_keeper_close(party->keeper);
    ph_room_mesh_close(party->mesh);
    party->keeper = NULL;
    party->mesh = NULL;
    party->room = NULL;
    party->play = NULL;
}

static void on_serving(void *context) {
    ph_party *party = context;
    party->serving = true;
    ph_play_host(party->play, &party->config.shares, party->seed);
    ph_venue_tell_invite(party->venue);
}

static void on_invitable(void *context) {
    ph_party *party = context;
    const ph_party_config *config = &party->config;
    if (party->serving || (party->keeper && ph_keeper_is_serving(party->keeper)))
        ph_venue_tell_invite(party->venue);
    else if (party->papers.has_charter)
        start_keeper(party);
    else if (config->hosts && !party->stint && !party->stopping)
        party->stint = ph_stint_start(party->loop, &(ph_stint_config){.options = &config->hosting,
                                                                      .keypair = &config->self->keypair,
                                                                      .events = config->events,
                                                                      .shares = config->shares,
                                                                      .serving = on_serving,
                                                                      .ended = on_part_ended,
                                                                      .context = party});
}

/* A host of a world that a friend founded goes to where its room last was, unless it has a server of its own. */
static ph_invite hosts_invite(const ph_party *party) {
    const ph_papers *papers = &party->papers;
    const uint8_t *key = party->config.self->keypair.public_key;
    bool is_borrowed = papers->has_charter && memcmp(papers->charter.founder, key, PH_KEY_BYTES) != 0;
    ph_invite invite = {.code = papers->has_charter ? papers->charter.code : ph_code_found(key, party->seed)};
    snprintf(invite.server, sizeof invite.server, "%s",
             party->config.server ? party->config.server
             : is_borrowed        ? papers->server
                                  : "");
    return invite;
}

/* A node has one seat in a room, so two of its parties there would take it from each other for ever. */
static int claim_seat(ph_party *party, const ph_code *code, ph_error *error) {
    char node[PH_NODE_ID_TEXT_BYTES];
    char *name = ph_format("%s/%s", ph_hex(node, &party->config.self->id, PH_NODE_ID_BYTES), code->room_id);
    party->claim = ph_claim_take(name);
    free(name);
    return party->claim >= 0 ? 0 : ph_fail(error, PH_ERR_BUSY, "You are in that room already.");
}

static void open_venue(ph_party *party) {
    const ph_party_config *config = &party->config;
    bool has_server = config->hosts || *config->invite.server;
    ph_venue_config venue = {.self = config->self,
                             .invite = config->hosts ? hosts_invite(party) : config->invite,
                             .home_server = config->server,
                             .create = config->hosts || (has_server && party->papers.has_charter &&
                                                         (config->only_keeps || party->papers.has_versions)),
                             .patient = config->only_keeps,
                             .search_first = party->papers.has_versions && !config->new_code,
                             .password = config->password,
                             .own_server_port = config->own_server_port,
                             .paths = config->paths,
                             .play = {.events = config->events,
                                      .listen = config->listen,
                                      .listen_count = config->listen_count,
                                      .trust_founder = !config->hosts,
                                      .follows_minecraft = party->follows_minecraft,
                                      .no_local_ports = config->only_keeps,
                                      .failed = on_failed,
                                      .context = party},
                             .opened = on_opened,
                             .closing = on_closing,
                             .invitable = on_invitable};
    ph_error error;
    if (claim_seat(party, &venue.invite.code, &error) || ph_venue_new(party->loop, &venue, &party->venue, &error))
        on_failed(party, &error);
}

static int gather_papers(void *data, ph_store *store, ph_progress *progress PH_UNUSED, ph_error *error) {
    errand *e = data;
    int status = e->hosts && e->makes_folder ? ph_folder_make(e->folder, error) : 0;
    if (e->hosts)
        return status ? status
                      : ph_papers_for_folder(store, e->folder, &e->keypair, &e->shares, e->new_code, &e->papers, error);
    status = ph_papers_for_code(store, &e->invite.code, &e->papers, error);
    return status || !e->papers.has_charter ? status : check_folder(e, error);
}

static void on_gathered(void *data, const ph_error *error) {
    errand *e = data;
    if (error) {
        on_failed(e->party, error);
    } else if (!e->party->stopping) {
        take_papers(e->party, e);
        open_venue(e->party);
    }
}

static void keep_texts(ph_party *party) {
    ph_party_config *c = &party->config;
    const char **texts[] = {&c->server,
                            &c->password,
                            &c->paths.stun,
                            &c->hosting.folder,
                            &c->hosting.run,
                            &c->hosting.stop_with,
                            &c->hosting.before_snapshot,
                            &c->hosting.after_snapshot};
    for (size_t i = 0; i < PH_COUNT(texts); i++)
        *texts[i] = party->texts[i] = ph_strdup_or_null(*texts[i]);
}

ph_party *ph_party_start(uv_loop_t *loop, const ph_party_config *config) {
    ph_party *party = ph_alloc(sizeof *party);
    party->loop = loop;
    party->config = *config;
    party->claim = -1;
    party->end = ph_timer_new(loop, on_end, party);
    keep_texts(party);
    config = &party->config;
    if (config->hosts && !config->shares.count) {
        party->follows_minecraft = !config->hosting.run;
        party->config.shares = (ph_shares){{ph_share_local(false, MINECRAFT_PORT, MINECRAFT_PORT)}, 1};
    }
    ph_error error;
    if (config->hosts ? config->hosting.folder != NULL : config->hosting.run || config->only_keeps)
        run_errand(party, gather_papers, on_gathered);
    else if (config->hosts && ph_founding_seed_for_ports(&config->shares, config->new_code, party->seed, &error))
        on_failed(party, &error);
    else
        open_venue(party);
    return party;
}

json_t *ph_party_describe(const ph_party *party) {
    char invite[PH_INVITE_TEXT_BYTES] = "";
    if (party->venue || !party->config.hosts)
        ph_invite_text(invite, party->venue ? ph_venue_invite(party->venue) : &party->config.invite);
    json_t *room = json_pack("{ss so ss sb so so}", "invite", invite, "node",
                             ph_json_hex(&party->config.self->id, sizeof(ph_node_id)), "name", party->config.self->name,
                             "server_reachable", party->room && ph_room_server_reachable(party->room), "members",
                             party->room ? ph_room_describe(party->room) : json_array(), "world",
                             party->keeper ? ph_keeper_describe(party->keeper) : json_null());
    json_object_update_new(room, party->play ? ph_play_describe(party->play)
                                             : json_pack("{sb sn s[]}", "hosting", false, "host", "ports"));
    return room;
}
