#include "support/hosting_sim.h"

#include "base/log.h"
#include "hosting/folder_plan.h"
#include "os/fs.h"
#include "support/test.h"
#include "world/db.h"
#include "world/forks.h"
#include "world/main_line.h"

#include <sodium.h>
#include <stdio.h>

enum { LINK_TIMEOUT_MS = 60000, EVERY_MS = 30000, KEPT_VERSIONS = 3 };
#define FIRST_DAY_MS 1700000000000ULL

static sim_group the_group;
static ph_store *stores[SIM_MEMBERS];
static char *stores_folder;
static const char *acting = "";

#define MUST(call)                                                                                                     \
    do {                                                                                                               \
        ph_error error;                                                                                                \
        if (call)                                                                                                      \
            fail_msg("%s", error.message);                                                                             \
    } while (0)

uint64_t sim_below(sim_group *group, uint64_t bound) {
    return test_random_below(&group->seed, bound);
}

static uint64_t own_ms(const sim_member *member) {
    return member->clock_offset_ms + member->group->now_ms * member->clock_percent / 100;
}

static uint64_t wall_ms(const sim_member *member) {
    return FIRST_DAY_MS + member->wall_offset_ms + member->group->now_ms;
}

static uint64_t soon_ms(sim_group *group, uint64_t within_ms) {
    return group->now_ms + 1 + sim_below(group, within_ms);
}

static bool is_due(const sim_group *group, uint64_t *at_ms) {
    bool due = *at_ms && group->now_ms >= *at_ms;
    if (due)
        *at_ms = 0;
    return due;
}

/* Saves. */

sim_save sim_save_of(const ph_head *head) {
    sim_save save;
    _Static_assert(sizeof save == sizeof head->list, "a save stands in for a hash");
    memcpy(&save, &head->list, sizeof save);
    return save;
}

bool sim_has(const sim_save *save, int mark) {
    return mark >= 0 && save->marks[mark / 64] >> mark % 64 & 1;
}

bool sim_has_more(const sim_save *save, const sim_save *a, const sim_save *b) {
    for (size_t i = 0; i < PH_COUNT(save->marks); i++)
        if (save->marks[i] & ~a->marks[i] & ~(b ? b->marks[i] : 0))
            return true;
    return false;
}

static void add_marks(sim_save *to, const sim_save *from) {
    for (size_t i = 0; i < PH_COUNT(to->marks); i++)
        to->marks[i] |= from->marks[i];
}

static int build(sim_group *group, sim_save *save) {
    assert_true(group->marks < SIM_MARKS);
    save->marks[group->marks / 64] |= 1ULL << group->marks % 64;
    return (int)group->marks++;
}

static void write_folder(sim_member *member, const sim_save *save) {
    member->folder.save = *save;
    member->folder.save.noise = test_random(&member->group->seed);
    member->folder.written_ms = wall_ms(member);
    add_marks(&member->group->written, save);
}

/* The store. */

/* Reads what there is to offer, and thins the rest, as sync does after every change. */
static void read_store(sim_member *member) {
    ph_version *versions;
    size_t count;
    MUST(ph_history_list(member->store, &member->group->world.id, &versions, &count, &error));
    member->tips.len = 0;
    member->has_open_fork = false;
    for (size_t i = 0; i < count; i++) {
        if (versions[i].newest)
            member->newest = versions[i].head;
        if (versions[i].newest || versions[i].tip)
            ph_buf_put(&member->tips, &versions[i].head, sizeof(ph_head));
        else if (i >= KEPT_VERSIONS && i + 1 < count && !versions[i].fork)
            MUST(ph_history_hold(member->store, &versions[i].head.id, PH_HELD_HEAD, 0, &error));
        member->has_open_fork |= versions[i].fork == PH_FORK_OPEN;
        member->has_news |= versions[i].fork && !versions[i].told;
    }
    free(versions);
}

static bool snapshot(sim_member *member, const ph_version_facts *facts, bool even_if_unchanged) {
    sim_folder *folder = &member->folder;
    sim_save stored = sim_save_of(&folder->base);
    if (folder->base.number && !even_if_unchanged && memcmp(&stored, &folder->save, sizeof stored) == 0)
        return false;
    ph_head head = {
        .world = member->group->world.id, .pieces = 1, .created_ms = wall_ms(member), .restores = folder->restored};
    memcpy(&head.list, &folder->save, sizeof head.list);
    ph_folder_change change = {sim_below(member->group, 1 << 20), folder->written_ms};
    MUST(ph_lineage_sign(member->store, &folder->base, facts, &change, &member->keypair, &head, &error));
    MUST(ph_history_add(member->store, &head, &error));
    MUST(ph_history_hold(member->store, &head.id, PH_HELD_WHOLE, 0, &error));
    member->has_news |= ph_hash_is_set(&head.restores);
    folder->base = head;
    folder->restored = (ph_hash){0};
    read_store(member);
    return true;
}

static bool has_or_follows(const sim_member *member, const ph_head *head) {
    const ph_head *tips = (const ph_head *)(const void *)member->tips.data;
    bool follows = false;
    for (size_t i = 0; !follows && i < member->tips.len / sizeof *tips; i++)
        follows = ph_hash_equal(&tips[i].id, &head->id);
    ph_version known;
    if (!follows && ph_history_get(member->store, &head->id, &known, NULL) == 0)
        return true; /* copies here are whole at once, so a known head was held, or comes before one that was */
    return follows;
}

static void copy_one_tip(const sim_member *from, sim_member *to) {
    const ph_head *tips = (const ph_head *)(const void *)from->tips.data;
    for (size_t i = 0; !to->disk_is_full && i < from->tips.len / sizeof *tips; i++) {
        if (has_or_follows(to, &tips[i]))
            continue;
        ph_version version;
        for (ph_hash at = tips[i].id;
             ph_history_get(to->store, &at, &version, NULL) && !ph_history_get(from->store, &at, &version, NULL);
             at = version.head.parent) {
            MUST(ph_history_add(to->store, &version.head, &error));
            to->has_news |= ph_hash_is_set(&version.head.restores);
        }
        MUST(ph_history_hold(to->store, &tips[i].id, PH_HELD_WHOLE, 0, &error));
        read_store(to);
        return;
    }
}

static void tell_forks(sim_member *member, const ph_room_view *room) {
    ph_forks forks;
    if (!member->has_news || !ph_machine_line_is_known(&member->process.machine, room, &member->newest))
        return;
    MUST(ph_forks_list(member->store, &member->group->world.id, &forks, &error));
    for (size_t i = 0; i < forks.count; i++) {
        sim_save save = sim_save_of(&forks.at[i].tip);
        add_marks(&member->told, &save);
        member->forks_told++;
        MUST(ph_history_mark_told(member->store, &forks.at[i].tip.id, &error));
    }
    free(forks.at);
    member->has_news = false;
}

/* The machine's actions, and their answers. */

static bool reaches(const sim_member *a, const sim_member *b) {
    return a->process.state && b->process.state && a->network == b->network;
}

static bool reaches_server(const sim_member *member) {
    return member->group->server_up && member->process.state && member->network == 0;
}

void sim_kill(sim_member *member) {
    if (reaches_server(member))
        member->seen = PH_SEEN_CLOSED;
    ph_conditions_free(&member->process.conditions);
    member->process = (sim_process){0};
    member->is_playing = false;
}

static void say_goodbye(sim_member *member) {
    SIM_EACH (other, member->group) {
        sim_link *link = &other->process.links[member - member->group->members];
        if (link->up && reaches(member, other)) {
            link->up = false;
            ph_machine_goodbye(&other->process.machine, &member->id);
        }
    }
    sim_kill(member);
}

static void act(void *context, const ph_machine_action *action) {
    sim_member *member = context;
    sim_group *group = member->group;
    sim_process *p = &member->process;
    ph_open_sitting sitting;
    switch (action->verb) {
    case PH_DO_FOLLOW:
        assert_false(p->game_runs || p->game_up_ms);
        p->trusted = action->host ? *action->host : (ph_node_id){0};
        break;
    case PH_DO_PREPARE:
        assert_false(p->game_runs || p->prepared_ms || p->saved_ms);
        p->trusted = (ph_node_id){0};
        p->version = action->version;
        p->prepared_ms = soon_ms(group, 500);
        break;
    case PH_DO_CANCEL:
        break;
    case PH_DO_START_GAME:
        p->game_up_ms = soon_ms(group, 1500);
        break;
    case PH_DO_KILL_GAME:
        p->game_is_killed = true;
        member->games_killed++;
        p->game_ended_ms = group->now_ms;
        break;
    case PH_DO_STOP_GAME:
        p->game_up_ms = 0;
        p->game_ended_ms = soon_ms(group, 1500);
        break;
    case PH_DO_OPEN:
    case PH_DO_SHUT:
        p->is_open = action->verb == PH_DO_OPEN;
        break;
    case PH_DO_LOOK:
        p->looked_ms = 0;
        break;
    case PH_DO_SAVE:
        assert_false(p->saved_ms);
        p->order = *action->save;
        p->saved_ms = soon_ms(group, 400);
        break;
    case PH_DO_NOTE_SITTING:
        sitting = action->sitting ? *action->sitting : (ph_open_sitting){0};
        sitting.idle_until_ms = wall_ms(member) + 2 * EVERY_MS;
        MUST(ph_lineage_note_sitting(member->store, &group->world.id, action->sitting ? &sitting : NULL, &error));
        break;
    case PH_DO_CHOOSE:
        p->version = action->version;
        p->chosen_ms = soon_ms(group, 100);
        break;
    case PH_DO_REPLY:
        member->replies++;
        member->reply_code = action->error ? action->error->code : 0;
        break;
    case PH_DO_END:
        assert_false(p->game_runs || p->game_up_ms);
        member->exit_code = action->error ? action->error->code : 0;
        break;
    }
}

static bool has_content(const sim_folder *folder) {
    return folder->base.number || folder->save.noise;
}

static void finish_preparing(sim_member *member) {
    static const ph_prepared outcomes[] = {
        [PH_FOLDER_AWAIT_CLOSING] = PH_PREPARED_FOLDER_OPEN, [PH_FOLDER_AWAIT_DECISION] = PH_PREPARED_UNDECIDED};
    sim_folder *folder = &member->folder;
    ph_version wanted;
    ph_folder_plan plan;
    bool has_wanted = ph_history_get(member->store, &member->process.version, &wanted, NULL) == 0;
    if (folder->base.number)
        snapshot(member, &(ph_version_facts){0}, false);
    ph_folder_facts facts = {folder->base.number ? &folder->base : NULL, has_wanted ? &wanted.head : NULL, true, false,
                             false};
    MUST(ph_folder_plan_make(member->store, &facts, &plan, &error));
    if (plan == PH_FOLDER_REPLACE) {
        sim_save stored = sim_save_of(&folder->base);
        if (has_content(folder) && memcmp(&stored, &folder->save, sizeof stored) != 0)
            fail_msg("%s's folder is overwritten unstored", member->name);
        *folder = (sim_folder){sim_save_of(&wanted.head), wanted.head, {{0}}, wall_ms(member)};
    }
    ph_machine_prepared(&member->process.machine, outcomes[plan], folder->base.number ? &folder->base : NULL, NULL,
                        own_ms(member));
}

static void finish_saving(sim_member *member) {
    sim_process *p = &member->process;
    ph_error full = {PH_ERR_DISK_FULL, "The disk is full.", ""};
    ph_version_facts facts = {
        .play = &p->order.play, .above = p->order.goes_above ? &p->order.above : NULL, .settles = p->order.settles};
    ph_save_result result = {.cost_ms = 200};
    if (member->disk_is_full) {
        result.error = &full;
    } else if (p->order.when != PH_SAVE_FIRST || member->folder.base.number) {
        result.created = snapshot(member, p->order.when == PH_SAVE_FIRST ? &(ph_version_facts){0} : &facts,
                                  p->order.even_if_unchanged);
        result.base = &member->folder.base;
    }
    ph_machine_saved(&p->machine, &result, own_ms(member));
}

static int choose(sim_member *member, const ph_hash *version, ph_head *made, ph_error *error) {
    int status = ph_lineage_choose(member->store, ph_hash_is_set(version) ? version : &member->newest.id,
                                   &member->keypair, member->name, wall_ms(member), made, error);
    read_store(member);
    return status;
}

static sim_member *game_of(sim_member *player) {
    SIM_EACH (host, player->group)
        if (host->process.game_runs && host->process.is_open && !host->process.game_ended_ms &&
            (host == player || (reaches(player, host) && ph_node_id_equal(&player->process.trusted, &host->id))))
            return host;
    return NULL;
}

static void look_at_game(sim_member *member) {
    ph_play_sample sample = {0};
    SIM_EACH (player, member->group) {
        if (!player->is_playing || game_of(player) != member)
            continue;
        if (player == member)
            sample.local = PH_LOCAL_SOMEBODY;
        else
            ph_players_add(&sample.guests, player->name);
    }
    member->process.looked_ms = member->group->now_ms;
    ph_machine_players(&member->process.machine, &sample, own_ms(member));
}

static void step_work(sim_member *member) {
    sim_group *group = member->group;
    sim_process *p = &member->process;
    ph_error error = {PH_ERR_GAME_FAILED, "The game failed.", ""};
    ph_head made;
    if (is_due(group, &p->prepared_ms))
        finish_preparing(member);
    if (is_due(group, &p->game_up_ms)) {
        p->game_runs = !member->game_fails;
        p->memory = member->folder.save;
        if (p->game_runs) {
            write_folder(member, &p->memory);
            ph_machine_game_up(&p->machine, wall_ms(member), own_ms(member));
        } else {
            ph_machine_game_ended(&p->machine, PH_LACK_NONE, &error);
        }
    }
    if (p->game_runs && sim_below(group, sim_has_more(&p->memory, &member->folder.save, NULL) ? 60 : 600) == 0)
        write_folder(member, &p->memory);
    if (p->game_runs && group->now_ms - p->looked_ms >= 1000)
        look_at_game(member);
    if (is_due(group, &p->game_ended_ms)) {
        if (p->game_runs && !p->game_is_killed)
            write_folder(member, &p->memory);
        p->game_runs = false;
        ph_machine_game_ended(&p->machine, p->game_is_killed ? PH_LACK_GAME_KILLED : PH_LACK_NONE, NULL);
    }
    if (is_due(group, &p->saved_ms))
        finish_saving(member);
    if (is_due(group, &p->chosen_ms)) {
        int status = choose(member, &p->version, &made, &error);
        ph_machine_chosen(&p->machine, status ? NULL : &made, status ? &error : NULL);
    }
}

/* The network. */

/* Each side believes in the connection until it has been silent for 20 s, or is reset. */
static void step_server(sim_member *member) {
    sim_group *group = member->group;
    sim_process *p = &member->process;
    if (reaches_server(member) && (p->has_server || sim_below(group, 4) == 0)) {
        p->has_server = true;
        p->server_contact_ms = group->now_ms;
        member->seen = PH_SEEN_HERE;
    } else if (!group->server_up || group->now_ms - p->server_contact_ms >= PH_LOST_MS) {
        p->has_server = false;
        if (member->seen == PH_SEEN_HERE && group->now_ms - p->server_contact_ms >= PH_LOST_MS)
            member->seen = PH_SEEN_SILENT;
    }
}

static void step_link(sim_member *member, sim_member *other) {
    sim_group *group = member->group;
    sim_link *link = &member->process.links[other - group->members],
             *back = &other->process.links[member - group->members];
    bool introduced = reaches_server(member) && member->process.has_server && other->process.has_server;
    if (reaches(member, other) && introduced && !link->up && sim_below(group, 2) == 0)
        *link = *back = (sim_link){.up = true, .heard_ms = group->now_ms};
    if (!link->up)
        return;
    if (back->up && reaches(member, other) && group->now_ms - link->heard_ms >= sim_below(group, 4) * SIM_STEP_MS) {
        link->heard_ms = group->now_ms;
        link->view.has_status = other->process.declared.knows_play;
        link->view.status = other->process.declared;
        if (link->view.has_status && sim_below(group, 3) == 0)
            copy_one_tip(other, member);
    }
    link->up = group->now_ms - link->heard_ms < LINK_TIMEOUT_MS;
    link->view.id = other->id;
    link->view.name = other->name;
    link->view.may_host = !other->is_banned_from_hosting;
    link->view.silent_ms = (group->now_ms - link->heard_ms) * member->clock_percent / 100;
    if (!member->process.has_server)
        link->view.seen = PH_SEEN_UNKNOWN;
    else if (reaches_server(member))
        link->view.seen = other->seen;
}

static ph_machine_view view_of(const sim_member *member, ph_member_view members[SIM_MEMBERS]) {
    const sim_process *p = &member->process;
    size_t count = 0;
    for (size_t i = 0; i < member->group->count; i++)
        if (p->links[i].up)
            members[count++] = p->links[i].view;
    return (ph_machine_view){.world = PH_WORLD_READY,
                             .room = {members, count, p->has_server, p->listed},
                             .offer = member->offer,
                             .may_host = !member->is_banned_from_hosting,
                             .tip = ph_tip_of(&member->newest),
                             .copies = !member->disk_is_full,
                             .has_open_fork = member->has_open_fork};
}

static void step_member(sim_member *member) {
    sim_process *p = &member->process;
    size_t listed = 0;
    SIM_EACH (other, member->group) {
        if (other != member)
            step_link(member, other);
        listed += other != member && other->seen == PH_SEEN_HERE;
    }
    if (reaches_server(member))
        p->listed = listed;
    if (p->state == SIM_ENTERING && !p->has_server)
        return;
    p->state = SIM_RUNNING;
    acting = member->name;
    step_work(member);
    ph_member_view members[SIM_MEMBERS];
    ph_machine_view view = view_of(member, members);
    ph_claim before = p->machine.status.claim;
    ph_machine_update(&p->machine, &view, own_ms(member));
    member->group->elections += !before && p->machine.status.claim;
    p->declared = p->machine.status;
    tell_forks(member, &view.room);
    if (p->machine.status.phase == PH_PHASE_DONE)
        say_goodbye(member);
}

void sim_run(sim_group *group, uint64_t ms) {
    for (uint64_t end_ms = group->now_ms + ms; group->now_ms < end_ms;) {
        group->now_ms += SIM_STEP_MS;
        SIM_EACH (member, group)
            step_server(member);
        SIM_EACH (member, group)
            if (member->process.state)
                step_member(member);
    }
}

/* What people do. */

static void on_event(void *context, json_t *event) {
    const char *reason = json_string_value(json_object_get(event, "reason"));
    if (reason)
        json_object_set(((sim_member *)context)->notices, reason, event);
}

void sim_start(sim_member *member) {
    sim_process *p = &member->process;
    assert_int_equal(p->state, SIM_OFF);
    p->state = SIM_ENTERING;
    p->conditions.events = &member->events;
    json_object_clear(member->notices);
    ph_machine_init(&p->machine, &(ph_machine_config){.id = member->id,
                                                      .name = member->name,
                                                      .came_to_host = member->offer == PH_OFFER_EAGER,
                                                      .takes_along = true,
                                                      .every_ms = EVERY_MS,
                                                      .may_hasten = true,
                                                      .conditions = &p->conditions,
                                                      .act = act,
                                                      .context = member});
}

void sim_stop(sim_member *member, ph_stop_level level) {
    member->is_playing = false;
    if (member->process.state == SIM_RUNNING)
        ph_machine_stop(&member->process.machine, level);
    else
        sim_kill(member);
}

void sim_stop_game(sim_member *member) {
    if (member->process.game_runs && !member->process.game_ended_ms)
        member->process.game_ended_ms = soon_ms(member->group, 500);
}

int sim_use(sim_member *member, const ph_hash *version) {
    ph_member_view members[SIM_MEMBERS];
    ph_machine_view view = view_of(member, members);
    ph_head made;
    ph_error error;
    if (member->process.state == SIM_RUNNING)
        return ph_machine_use(&member->process.machine, &view, version, own_ms(member), &error);
    return choose(member, version ? version : &(ph_hash){0}, &made, &error);
}

int sim_hand_over(sim_member *member, const char *person) {
    ph_member_view members[SIM_MEMBERS];
    ph_machine_view view = view_of(member, members);
    return ph_machine_hand_over(&member->process.machine, &view, person, NULL);
}

int sim_close_world(sim_member *member) {
    ph_member_view members[SIM_MEMBERS];
    ph_machine_view view = view_of(member, members);
    return ph_machine_close_world(&member->process.machine, &view, NULL);
}

int sim_play(sim_member *member, uint64_t ms) {
    sim_member *host = game_of(member);
    if (!host)
        return -1;
    member->is_playing = true;
    look_at_game(host);
    int mark = build(member->group, &host->process.memory);
    sim_run(member->group, ms);
    member->is_playing = false;
    return mark;
}

int sim_play_offline(sim_member *member) {
    sim_save save = member->folder.save;
    int mark = build(member->group, &save);
    write_folder(member, &save);
    return mark;
}

/* As ph_marker_claim finds it: the store knows the folder's last base, and the marker is the backup's. */
void sim_put_back(sim_member *member, const sim_folder *backup) {
    snapshot(member, &(ph_version_facts){0}, false); /* what the user deletes unstored is not Porthole's to keep */
    member->folder.save = backup->save;
    member->folder.written_ms = wall_ms(member);
    if (!ph_hash_equal(&backup->base.id, &member->folder.base.id))
        member->folder.restored = backup->base.id;
}

/* The group. */

static void empty_group(void) {
    SIM_EACH (member, &the_group) {
        sim_kill(member);
        ph_buf_free(&member->tips);
        json_decref(member->notices);
        ph_db_finish(member->store, PH_ERR_CANCELLED, NULL);
    }
    the_group.count = 0;
}

sim_group *sim_init(size_t count, uint64_t seed) {
    static const char *const names[SIM_MEMBERS] = {"Ana", "Ben", "Cy", "Di", "Ed", "Flo"};
    sim_group *group = &the_group;
    empty_group();
    *group = (sim_group){.seed = seed, .now_ms = 1, .count = count, .server_up = true};
    test_random_bytes(&group->seed, &group->world.id, sizeof group->world.id);
    for (size_t i = 0; i < count; i++) {
        sim_member *member = &group->members[i];
        uint8_t key_seed[crypto_sign_SEEDBYTES];
        test_random_bytes(&group->seed, key_seed, sizeof key_seed);
        *member = (sim_member){.group = group,
                               .events = {on_event, member},
                               .offer = i ? PH_OFFER_STANDBY : PH_OFFER_EAGER,
                               .clock_offset_ms = sim_below(group, 1ULL << 40),
                               .clock_percent = 100,
                               .store = stores[i],
                               .notices = json_object()};
        ph_keypair_from_seed(&member->keypair, key_seed);
        member->id = ph_node_id_of(member->keypair.public_key, 0);
        snprintf(member->name, sizeof member->name, "%s", names[i]);
        /* One transaction that is never committed, so that the disk is not waited for. */
        MUST(ph_db_begin(member->store, &error));
        MUST(ph_store_add_world(member->store, &group->world, &error));
    }
    write_folder(group->members, &(sim_save){0});
    return group;
}

sim_group *sim_open(size_t count, uint64_t seed) {
    sim_group *group = sim_init(count, seed);
    SIM_EACH (member, group)
        sim_start(member);
    sim_run(group, 20000);
    assert_ptr_equal(sim_host(group), group->members);
    group->elections = 0;
    return group;
}

ph_phase sim_phase(const sim_member *member) {
    return member->process.state ? member->process.machine.status.phase : PH_PHASE_DONE;
}

size_t sim_claimants(sim_group *group) {
    size_t count = 0;
    SIM_EACH (member, group)
        count += member->process.machine.status.claim != PH_CLAIM_NONE;
    return count;
}

sim_member *sim_host(sim_group *group) {
    assert_int_equal(sim_claimants(group), 1);
    sim_member *host = group->members;
    while (host->process.machine.status.claim == PH_CLAIM_NONE)
        host++;
    assert_int_equal(sim_phase(host), PH_PHASE_SERVING);
    return host;
}

bool sim_was_told(const sim_member *member, const char *reason) {
    return json_object_get(member->notices, reason) != NULL;
}

static void print_line(const char *line) {
    fprintf(stderr, "%12.2f %-4s%s\n", (double)the_group.now_ms / 1000, acting, line);
}

int sim_setup(void **state PH_UNUSED) {
    if (getenv("SIM_LOG"))
        ph_log_set_sink(print_line);
    char temporary[1024];
    uv_fs_t request;
    assert_int_equal(uv_os_tmpdir(temporary, &(size_t){sizeof temporary}), 0);
    char *pattern = ph_format("%s/porthole-sim-XXXXXX", temporary);
    assert_int_equal(uv_fs_mkdtemp(NULL, &request, pattern, NULL), 0);
    stores_folder = ph_strdup(request.path);
    uv_fs_req_cleanup(&request);
    free(pattern);
    for (size_t i = 0; i < SIM_MEMBERS; i++) {
        char *folder = ph_format("%s/%zu", stores_folder, i);
        MUST(ph_store_open(&stores[i], folder, &error));
        MUST(ph_db_run(stores[i], &error, "PRAGMA temp_store = MEMORY", ""));
        MUST(ph_main_line_follow(stores[i], &(ph_head){0}, &(uint64_t){0}, &error)); /* made outside the transactions */
        free(folder);
    }
    return 0;
}

int sim_teardown(void **state PH_UNUSED) {
    empty_group();
    for (size_t i = 0; i < SIM_MEMBERS; i++)
        ph_store_close(stores[i]);
    int status = ph_fs_remove_tree(stores_folder);
    free(stores_folder);
    return status;
}
