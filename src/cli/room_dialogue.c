#include "cli/room_dialogue.h"

#include "base/json.h"
#include "base/text.h"
#include "cli/output.h"
#include "daemon/operations.h"
#include "io/timer.h"
#include "os/terminal.h"

/* Versions come every few seconds during play, and would bury all else. */
#define ROUTINE_EVERY_MS 60000
#define LISTEN_EVERY_MS 100

struct ph_room_dialogue {
    uv_loop_t *loop;
    ph_daemon *const *daemon;
    const ph_events *output;
    ph_events events;
    uint64_t quiet_until_ms;
    bool game_runs;   /* and so has what is typed */
    json_t *fork;     /* the one that is being asked about, or NULL */
    ph_timer *listen; /* NULL once it has stopped */
};

bool ph_room_dialogue_can_ask(void) {
    return !ph_output_is_json() && ph_terminal_is(PH_STDIN) && ph_terminal_is(PH_STDOUT);
}

static void stop_asking(ph_room_dialogue *dialogue) {
    json_decref(dialogue->fork);
    dialogue->fork = NULL;
    if (dialogue->listen)
        ph_timer_at(dialogue->listen, PH_NEVER);
}

static void ask(const ph_room_dialogue *dialogue) {
    ph_emit(dialogue->output, "question", NULL,
            "Which should everyone play on? Both are kept. Type a number, and Enter:\n"
            "  1  the group's world\n  2  your own changes");
    ph_timer_every(dialogue->listen, LISTEN_EVERY_MS);
}

static void on_used(void *context, json_t *result PH_UNUSED, const ph_error *error) {
    if (error)
        ph_emit_error(((ph_room_dialogue *)context)->output, error);
}

static void listen_for_answer(void *context) {
    ph_room_dialogue *dialogue = context;
    char typed[256] = "";
    int len = ph_terminal_read(typed, sizeof typed - 1);
    uint64_t choice = 0;
    if (len < 0) {
        stop_asking(dialogue);
    } else if (len && (!ph_text_number(ph_text_trim(typed), 2, &choice) || !choice)) {
        ask(dialogue);
    } else if (len) {
        json_t *arguments = json_pack("{ss ss}", "world", ph_field_text(dialogue->fork, "world"), "version",
                                      choice == 1 ? "newest" : ph_field_text(dialogue->fork, "version"));
        stop_asking(dialogue);
        ph_operation_call(*dialogue->daemon, "use", arguments, (ph_completion){on_used, dialogue, dialogue->output});
        json_decref(arguments);
    }
}

static bool is_routine(ph_room_dialogue *dialogue, const json_t *event) {
    if (!dialogue->listen || !(ph_field_is(event, "event", "snapshot") || ph_field_is(event, "event", "synced"))) {
        if (ph_field_is(event, "event", "notice")) /* the next version may be what it leads to */
            dialogue->quiet_until_ms = 0;
        return false;
    }
    if (uv_now(dialogue->loop) < dialogue->quiet_until_ms)
        return true;
    dialogue->quiet_until_ms = uv_now(dialogue->loop) + ROUTINE_EVERY_MS;
    return false;
}

static void on_event(void *context, json_t *event) {
    ph_room_dialogue *dialogue = context;
    if (!is_routine(dialogue, event))
        dialogue->output->receive(dialogue->output->context, event);
    if (ph_field_is(event, "reason", "game_starting") || ph_field_is(event, "event", "listening"))
        dialogue->game_runs = ph_field_is(event, "reason", "game_starting");
    if (dialogue->game_runs || ph_field_is(event, "event", "used") || ph_field_true(event, "decided")) {
        stop_asking(dialogue);
    } else if (ph_field_is(event, "event", "fork") && ph_field_true(event, "yours") && dialogue->listen &&
               ph_room_dialogue_can_ask()) {
        stop_asking(dialogue);
        dialogue->fork = json_incref(event);
        ask(dialogue);
    }
}

ph_room_dialogue *ph_room_dialogue_new(uv_loop_t *loop, ph_daemon *const *daemon, const ph_events *output) {
    ph_room_dialogue *dialogue = ph_alloc(sizeof *dialogue);
    *dialogue = (ph_room_dialogue){.loop = loop,
                                   .daemon = daemon,
                                   .output = output,
                                   .events = {on_event, dialogue},
                                   .listen = ph_timer_new(loop, listen_for_answer, dialogue)};
    return dialogue;
}

const ph_events *ph_room_dialogue_events(const ph_room_dialogue *dialogue) {
    return &dialogue->events;
}

void ph_room_dialogue_stop(ph_room_dialogue *dialogue) {
    if (!dialogue)
        return;
    stop_asking(dialogue);
    ph_timer_close(dialogue->listen);
    dialogue->listen = NULL;
}

void ph_room_dialogue_free(ph_room_dialogue *dialogue) {
    free(dialogue);
}
