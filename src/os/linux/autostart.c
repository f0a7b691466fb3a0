/* A systemd user service. */
#include "os/autostart.h"

#include "os/file.h"
#include "os/fs.h"
#include "os/unix/helper_program.h"

#include <limits.h>
#include <unistd.h>

#define UNIT "porthole.service"

static char *unit_path(void) {
    const char *config = getenv("XDG_CONFIG_HOME"), *home = getenv("HOME");
    return config && *config == '/' ? ph_format("%s/systemd/user/" UNIT, config)
                                    : ph_format("%s/.config/systemd/user/" UNIT, home ? home : "");
}

static bool systemctl(const char *verb, const char *first, const char *second) {
    return ph_helper_program_run((const char *[]){"systemctl", "--user", "--quiet", verb, first, second, NULL});
}

static void put_quoted(ph_buf *unit, const char *text) {
    ph_buf_printf(unit, "\"");
    for (; *text; text++)
        ph_buf_printf(unit, *text == '%' ? "%%%c" : strchr("\"\\\n", *text) ? "\\x%02x" : "%c", *text);
    ph_buf_printf(unit, "\"");
}

/* The service must find the same key, worlds and games as the shell that installed it. */
static bool is_kept(const char *variable) {
    static const char *const starts[] = {"NODERA_",
                                         "PORTHOLE_HOME=", "XDG_CONFIG_HOME=", "XDG_DATA_HOME=", "XDG_STATE_HOME="};
    for (size_t i = 0; i < PH_COUNT(starts); i++)
        if (strncmp(variable, starts[i], strlen(starts[i])) == 0)
            return true;
    return false;
}

/* Debian 12's systemd has no growing delay of its own: the limit on starts ends a loop of crashes. A stop
 * has time for both stages of stopping a game, and a hand-over. */
static void put_unit(ph_buf *unit) {
    char binary[PATH_MAX] = "";
    size_t len = sizeof binary;
    uv_exepath(binary, &len);
    ph_buf_printf(unit, "[Unit]\nDescription=Porthole: keeps worlds and their rooms\nStartLimitIntervalSec=300\n"
                        "StartLimitBurst=20\n\n[Service]\nExecStart=");
    put_quoted(unit, binary);
    ph_buf_printf(unit, " daemon\nRestart=on-failure\nRestartSec=5\nRestartSteps=6\nRestartMaxDelaySec=120\n"
                        "KillMode=mixed\nTimeoutStopSec=420\n");
    for (char **each = environ; *each; each++) {
        if (!is_kept(*each))
            continue;
        ph_buf_printf(unit, "Environment=");
        put_quoted(unit, *each);
        ph_buf_printf(unit, "\n");
    }
    ph_buf_printf(unit, "\n[Install]\nWantedBy=default.target\n");
}

static int install(const char *path, bool starts, ph_error *error) {
    ph_buf unit = {0};
    put_unit(&unit);
    int status = ph_file_replace(path, ph_buf_bytes(&unit), error);
    if (!status && !(systemctl("daemon-reload", NULL, NULL) && systemctl("enable", UNIT, starts ? "--now" : NULL)))
        status = ph_fail_because(error, PH_ERR_FAILED, "no_autostart", "Wrote %s, but systemd did not start it.", path);
    ph_buf_free(&unit);
    return status;
}

static int uninstall(bool stops, ph_error *error) {
    char *path = unit_path();
    systemctl("disable", UNIT, stops ? "--now" : NULL);
    int cause = ph_fs_remove(path), status = cause ? ph_fs_fail(error, cause, "remove", path) : 0;
    free(path);
    return status;
}

int ph_autostart_install(char **place, ph_error *error) {
    return install(*place = unit_path(), true, error);
}

int ph_autostart_uninstall(ph_error *error) {
    return uninstall(true, error);
}

int ph_autostart_enable(bool enabled, ph_error *error) {
    if (enabled == ph_autostart_is_installed())
        return 0;
    if (!enabled)
        return uninstall(false, error);
    char *path = unit_path();
    int status = install(path, false, error);
    if (status == PH_ERR_FAILED) {
        ph_fs_remove(path); /* or it would count as installed */
        ph_error_set(error, status, "systemd did not accept Porthole as a service, so it cannot start at login.");
    }
    free(path);
    return status;
}

bool ph_autostart_is_installed(void) {
    char *path = unit_path();
    bool exists = ph_fs_exists(path);
    free(path);
    return exists;
}

bool ph_autostart_start(void) {
    return ph_autostart_is_installed() && systemctl("start", UNIT, NULL);
}

const char *ph_autostart_advice(void) {
    return "Its log: journalctl --user -u porthole\nTo keep it on while you are logged out: loginctl enable-linger";
}
