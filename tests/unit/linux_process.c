#include "os/process.h"

#include "os/pause.h"
#include "support/test.h"

#include <signal.h>

typedef struct {
    uv_loop_t loop;
    ph_process *process;
    ph_buf output;
    ph_process_ending ending;
    int status;
} run;

static void on_output(void *context, ph_bytes bytes) {
    ph_buf_put(&((run *)context)->output, bytes.data, bytes.len);
}

static void on_ended(void *context, ph_process_ending ending, int status) {
    run *r = context;
    r->process = NULL;
    r->ending = ending;
    r->status = status;
}

static void start(run *r, ph_process_config config) {
    *r = (run){0};
    uv_loop_init(&r->loop);
    config.output = on_output;
    config.ended = on_ended;
    config.context = r;
    assert_int_equal(ph_process_start(&r->loop, &config, &r->process, NULL), 0);
}

static bool has_printed(const run *r, const char *text) {
    return r->output.len && memmem(r->output.data, r->output.len, text, strlen(text));
}

/* Returns the number that the output starts with. */
static int64_t await_line(run *r) {
    while (!has_printed(r, "\n") && uv_run(&r->loop, UV_RUN_ONCE)) {
    }
    assert_true(has_printed(r, "\n"));
    return strtoll((const char *)r->output.data, NULL, 10);
}

static void finish(run *r, ph_process_ending ending, const char *printed) {
    uv_run(&r->loop, UV_RUN_DEFAULT);
    assert_int_equal(uv_loop_close(&r->loop), 0);
    assert_null(r->process);
    assert_int_equal(r->ending, ending);
    assert_true(!printed || has_printed(r, printed));
    ph_buf_free(&r->output);
}

TEST(arguments_meet_no_shell_and_get_their_folder_and_environment) {
    run r;
    start(&r,
          (ph_process_config){.arguments = (const char *[]){"sh", "-c", "echo \"$PWD $A $0\"; exit 7", "$(x) ;y", NULL},
                              .folder = "/usr",
                              .environment = (const char *[]){"A=b c", NULL}});
    finish(&r, PH_PROCESS_BY_ITSELF, "/usr b c $(x) ;y\n");
    assert_int_equal(r.status, 7);
}

TEST(a_missing_program_or_folder_is_named) {
    run r;
    start(&r, (ph_process_config){.arguments = (const char *[]){"/no/such/game", NULL}});
    finish(&r, PH_PROCESS_BY_ITSELF, "/no/such/game: No such file");
    assert_int_equal(r.status, 127);
    start(&r, (ph_process_config){.command = "true", .folder = "/no/such/folder"});
    finish(&r, PH_PROCESS_BY_ITSELF, "/no/such/folder: No such file");
}

TEST(what_has_detached_itself_is_stopped_and_waited_for) {
    run r;
    start(&r, (ph_process_config){.command = "setsid -f sh -c 'trap \"sleep 0.2; echo saved; exit\" TERM; echo $$; "
                                             "while :; do sleep 0.05; done 2>&-'"});
    int64_t game = await_line(&r);
    ph_process_stop(r.process, game);
    finish(&r, PH_PROCESS_ON_REQUEST, "saved");
}

TEST(a_daemon_may_be_left_running) {
    run r;
    start(&r, (ph_process_config){.command = "setsid -f sh -c 'echo $$; exec sleep 60 >&- 2>&-' | head -1",
                                  .leaves_daemons = true});
    int64_t daemon = await_line(&r);
    finish(&r, PH_PROCESS_BY_ITSELF, NULL);
    assert_int_equal(kill((pid_t)daemon, SIGKILL), 0);
}

TEST(a_death_by_our_signal_is_seen_behind_a_wrapper_that_reaps) {
    run r;
    start(&r, (ph_process_config){.command = "trap : TERM; sh -c 'echo $$; exec sleep 60'; exit 0"});
    int64_t game = await_line(&r);
    ph_process_stop(r.process, game);
    finish(&r, PH_PROCESS_OF_SIGNAL, NULL);
    assert_int_equal(r.status, 0);
}

TEST(a_kill_ends_what_ignores_a_stop) {
    run r;
    start(&r, (ph_process_config){.command = "trap '' TERM; setsid sleep 60 & echo $!; wait"});
    int64_t game = await_line(&r);
    ph_process_stop(r.process, game);
    ph_process_kill(r.process);
    finish(&r, PH_PROCESS_KILLED, NULL);
    assert_int_equal(kill((pid_t)game, 0), -1);
}

TEST(a_command_that_keeps_starting_programs_is_paused_every_time) {
    run r;
    start(&r, (ph_process_config){.command = "echo; while :; do setsid /bin/true; done"});
    await_line(&r);
    int paused = 0, group = ph_process_group(r.process);
    for (; paused < 100 && ph_group_pause(group); paused++) {
        ph_group_resume(group);
        uv_sleep(1 + (unsigned)paused % 3);
    }
    ph_process_kill(r.process);
    finish(&r, PH_PROCESS_KILLED, NULL);
    assert_int_equal(paused, 100);
}

TEST(a_command_is_refused_only_if_it_plainly_cannot_run) {
    static const char *const good[] = {"sleep 1",
                                       "exit 3",
                                       "./no-such-game",
                                       "$GAME",
                                       "~/game",
                                       "PATH=/opt no-such",
                                       "if true; then :; fi",
                                       "(no-such)",
                                       "f () { :; }; f",
                                       "A=$(x y) true",
                                       "env -i no-such",
                                       "2>log true",
                                       "# a note\ntrue",
                                       "{ true; }",
                                       "'/bin/sh' -c x"};
    static const char *const bad[] = {"no-such-game --world \"$PORTHOLE_WORLD\"", "exec /no/such/game", "/etc/passwd",
                                      "cd \"$HOME/a b\" && A='b c' exec env C=d no-such-game", "echo 'open"};
    for (size_t i = 0; i < PH_COUNT(good); i++)
        if (ph_process_check_command(good[i], NULL, NULL))
            fail_msg("refused %s", good[i]);
    for (size_t i = 0; i < PH_COUNT(bad); i++)
        if (ph_process_check_command(bad[i], NULL, NULL) != PH_ERR_GAME_FAILED)
            fail_msg("passed %s", bad[i]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(arguments_meet_no_shell_and_get_their_folder_and_environment),
        cmocka_unit_test(a_missing_program_or_folder_is_named),
        cmocka_unit_test(what_has_detached_itself_is_stopped_and_waited_for),
        cmocka_unit_test(a_command_is_refused_only_if_it_plainly_cannot_run),
        cmocka_unit_test(a_daemon_may_be_left_running),
        cmocka_unit_test(a_death_by_our_signal_is_seen_behind_a_wrapper_that_reaps),
        cmocka_unit_test(a_kill_ends_what_ignores_a_stop),
        cmocka_unit_test(a_command_that_keeps_starting_programs_is_paused_every_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
