/* The programs that are started here are this one again, in the roles at the end of the file. */
#include "base/text.h"
#include "os/pause.h"
#include "os/process.h"
#include "os/program.h"
#include "os/win/system.h"
#include "support/scratch.h"
#include "support/test.h"

#include <stdio.h>

typedef struct {
    ph_process *process;
    ph_buf output;
    bool ended;
    ph_process_ending ending;
    int status;
} run;

static char *self;

static void on_output(void *context, ph_bytes bytes) {
    ph_buf_printf(&((run *)context)->output, "%.*s", (int)bytes.len, bytes.data);
}

static void on_ended(void *context, ph_process_ending ending, int status) {
    run *r = context;
    *r = (run){NULL, r->output, true, ending, status};
}

static void start(run *r, ph_process_config config) {
    *r = (run){0};
    config.output = on_output;
    config.ended = on_ended;
    config.context = r;
    assert_int_equal(ph_process_start(uv_default_loop(), &config, &r->process, NULL), 0);
}

static bool has_printed(const run *r, const char *text) {
    return r->output.len && strstr((const char *)r->output.data, text);
}

static void await_text(run *r, const char *text) {
    while (!r->ended && !has_printed(r, text))
        uv_run(uv_default_loop(), UV_RUN_ONCE);
    assert_true(has_printed(r, text));
}

static void await_end(run *r, ph_process_ending ending, int status) {
    uv_run(uv_default_loop(), UV_RUN_DEFAULT);
    assert_true(r->ended);
    assert_int_equal(r->ending, ending);
    assert_int_equal(r->status, status);
}

static void run_for(int ms) {
    for (uint64_t began = GetTickCount64(); GetTickCount64() - began < (uint64_t)ms;)
        uv_run(uv_default_loop(), UV_RUN_ONCE);
}

TEST(arguments_and_variables_arrive_as_they_are) {
    run r;
    start(&r, (ph_process_config){.arguments = (const char *[]){self, "print", "a b", "", "q\"q", "C:\\a b\\", "\\\\\"",
                                                                "*", "wörld", NULL},
                                  .environment = (const char *[]){"windir=Größe & more", NULL}});
    await_end(&r, PH_PROCESS_BY_ITSELF, 3);
    assert_string_equal((char *)r.output.data, "[a b][][q\"q][C:\\a b\\][\\\\\"][*][wörld]Größe & more");
}

TEST(a_missing_program_ends_as_under_a_shell) {
    run r;
    start(&r, (ph_process_config){.arguments = (const char *[]){"no-such-program", NULL}});
    await_end(&r, PH_PROCESS_BY_ITSELF, 127);
}

TEST(a_commands_program_is_looked_for_where_the_command_runs) {
    const char *folder = scratch_folder();
    scratch_write(folder, "serve.bat", ph_text_bytes("exit 4"));
    assert_int_equal(ph_process_check_command("serve.bat nogui", folder, NULL), 0);
    assert_int_equal(ph_process_check_command("serve.bat nogui", NULL, NULL), PH_ERR_GAME_FAILED);
}

TEST(ctrl_c_reaches_a_game_behind_the_shell_even_when_paused) {
    run r;
    start(&r, (ph_process_config){.command = ph_format("\"%s\" tick", self)});
    await_text(&r, "tick");
    assert_true(ph_group_pause(ph_process_group(r.process)));
    run_for(200);
    size_t printed = r.output.len;
    run_for(300);
    assert_int_equal(r.output.len, printed);
    ph_process_stop(r.process, 0);
    await_text(&r, "saved");
    uv_run(uv_default_loop(), UV_RUN_DEFAULT);
    assert_int_equal(r.ending, PH_PROCESS_ON_REQUEST);
}

TEST(a_kill_ends_the_whole_tree) {
    run r;
    start(&r, (ph_process_config){.command = ph_format("\"%s\" tick", self)});
    await_text(&r, "tick");
    assert_non_null(strstr(ph_process_names(r.process), "unit_windows_process.exe"));
    assert_true(ph_named_lock_is_held("ticking"));
    ph_process_kill(r.process);
    await_end(&r, PH_PROCESS_KILLED, 137);
    assert_false(has_printed(&r, "saved"));
    assert_false(ph_named_lock_is_held("ticking"));
}

TEST(others_type_at_its_console_and_a_last_pause_is_cut_short) {
    run r, hook;
    start(&r, (ph_process_config){
                  .command = ph_format("\"%s\" console & pause", self), .has_console = true, .stop_with.line = "stop"});
    await_text(&r, "ready");
    start(&hook, (ph_process_config){.command = ph_format("echo save-all>%s", ph_process_console(r.process))});
    await_text(&r, "<save-all>");
    ph_process_stop(r.process, 0);
    await_end(&r, PH_PROCESS_ON_REQUEST, 0);
    assert_true(has_printed(&r, "<stop>"));
}

static BOOL WINAPI save(DWORD event PH_UNUSED) {
    WriteFile(GetStdHandle(STD_OUTPUT_HANDLE), "saved", 5, &(DWORD){0}, NULL);
    ExitProcess(0);
}

static int play_role(int argc, char **argv) {
    setvbuf(stdout, NULL, _IONBF, 0);
    if (strcmp(argv[1], "tick") == 0) {
        SetConsoleCtrlHandler(save, TRUE);
        for (ph_named_lock_acquire("ticking");; Sleep(20))
            puts("tick");
    }
    if (strcmp(argv[1], "console") == 0) {
        puts("ready");
        for (char word[64] = ""; strcmp(word, "stop") != 0 && scanf("%63s", word) == 1;)
            printf("<%s>", word);
        return 0;
    }
    for (int i = 2; i < argc; i++)
        printf("[%s]", argv[i]);
    printf("%s", getenv("WINDIR"));
    return 3;
}

int main(int argc, char **argv) {
    ph_program_start(argc, argv);
    if (argc > 1)
        return play_role(argc, argv);
    self = ph_win_text(ph_win_program());
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(arguments_and_variables_arrive_as_they_are),
        cmocka_unit_test(a_missing_program_ends_as_under_a_shell),
        cmocka_unit_test(a_commands_program_is_looked_for_where_the_command_runs),
        cmocka_unit_test(ctrl_c_reaches_a_game_behind_the_shell_even_when_paused),
        cmocka_unit_test(a_kill_ends_the_whole_tree),
        cmocka_unit_test(others_type_at_its_console_and_a_last_pause_is_cut_short),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
