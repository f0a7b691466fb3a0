#include "cli/user_unit.h"

#include "cli/output.h"
#include "os/file.h"

#include <limits.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>
#include <uv.h>

#define UNIT "porthole.service"

static char *unit_path(void) {
    const char *config = getenv("XDG_CONFIG_HOME"), *home = getenv("HOME");
    return config && *config == '/' ? ph_format("%s/systemd/user/" UNIT, config)
                                    : ph_format("%s/.config/systemd/user/" UNIT, home ? home : "");
}

static bool systemctl(const char *verb, const char *first, const char *second) {
    const char *argv[] = {"systemctl", "--user", "--quiet", verb, first, second, NULL};
    pid_t child;
    int status;
    return posix_spawnp(&child, argv[0], NULL, NULL, (char *const *)argv, environ) == 0 &&
           waitpid(child, &status, 0) == child && status == 0;
}

static void put_quoted(ph_buf *unit, const char *text) {
    ph_buf_printf(unit, "\"");
    for (; *text; text++)
        ph_buf_printf(unit, *text == '%' ? "%%%c" : strchr("\"\\\n", *text) ? "\\x%02x" : "%c", *text);
    ph_buf_printf(unit, "\"");
}

/* Debian 12's systemd has no growing delay of its own: the limit on starts ends a loop of crashes. */
static void put_unit(ph_buf *unit) {
    char binary[PATH_MAX] = "";
    size_t len = sizeof binary;
    uv_exepath(binary, &len);
    ph_buf_printf(unit, "[Unit]\nDescription=Porthole: keeps worlds and their rooms\nStartLimitIntervalSec=300\n"
                        "StartLimitBurst=20\n\n[Service]\nExecStart=");
    put_quoted(unit, binary);
    ph_buf_printf(unit, " daemon\nRestart=on-failure\nRestartSec=5\nRestartSteps=6\nRestartMaxDelaySec=120\n"
                        "KillMode=mixed\nTimeoutStopSec=120\n");
    for (char **each = environ; *each; each++) {
        if (strncmp(*each, "NODERA_", 7) != 0 && strncmp(*each, "PORTHOLE_HOME=", 14) != 0)
            continue;
        ph_buf_printf(unit, "Environment=");
        put_quoted(unit, *each);
        ph_buf_printf(unit, "\n");
    }
    ph_buf_printf(unit, "\n[Install]\nWantedBy=default.target\n");
}

int ph_user_unit_install(ph_error *error) {
    char *path = unit_path();
    ph_buf unit = {0};
    put_unit(&unit);
    int status = ph_file_replace(path, ph_buf_bytes(&unit), error);
    if (!status && !(systemctl("daemon-reload", NULL, NULL) && systemctl("enable", "--now", UNIT)))
        status = ph_fail(
            error, PH_ERR_FAILED,
            "Wrote %s, but systemd did not start it. Without systemd, leave `porthole ui` running instead.", path);
    if (!status)
        ph_emit(&ph_output, "installed", json_pack("{so}", "path", ph_json_text(path)),
                "The daemon runs now, and whenever you log in. Its log: journalctl --user -u porthole\n"
                "To keep it on while you are logged out: loginctl enable-linger");
    ph_buf_free(&unit);
    free(path);
    return status;
}

int ph_user_unit_uninstall(ph_error *error) {
    char *path = unit_path();
    systemctl("disable", "--now", UNIT);
    int status = unlink(path) ? ph_file_fail(error, "remove", path) : 0;
    if (!status)
        ph_emit(&ph_output, "uninstalled", NULL, "The daemon no longer starts by itself. Your worlds stay.");
    free(path);
    return status;
}

bool ph_user_unit_start(void) {
    char *path = unit_path();
    bool started = access(path, F_OK) == 0 && systemctl("start", UNIT, NULL);
    free(path);
    return started;
}
