#include "os/pause.h"

#include "support/test.h"

#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

TEST(a_group_that_keeps_starting_programs_is_paused_every_time) {
    pid_t shell;
    posix_spawnattr_t own_group;
    posix_spawnattr_init(&own_group);
    posix_spawnattr_setflags(&own_group, POSIX_SPAWN_SETPGROUP);
    char *argv[] = {"sh", "-c", "while :; do /bin/true; done", NULL};
    assert_int_equal(posix_spawn(&shell, "/bin/sh", NULL, &own_group, argv, environ), 0);
    int paused = 0;
    for (; paused < 300 && ph_group_pause(shell); paused++) {
        ph_group_resume(shell);
        usleep(1000 + 7 * paused);
    }
    kill(-shell, SIGKILL);
    waitpid(shell, NULL, 0);
    posix_spawnattr_destroy(&own_group);
    assert_int_equal(paused, 300);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_group_that_keeps_starting_programs_is_paused_every_time)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
