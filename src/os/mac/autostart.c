/* An agent of launchd, which starts whatever is in the user's LaunchAgents at each login. */
#include "os/autostart.h"

#include "os/file.h"
#include "os/fs.h"
#include "os/unix/helper_program.h"
#include "os/unix/process_list.h"

#include <unistd.h>

#define LABEL "porthole.daemon"

static char *agent_path(void) {
    const char *home = getenv("HOME");
    return ph_format("%s/Library/LaunchAgents/" LABEL ".plist", home ? home : "");
}

/* With a `path`, the verb is for the user's domain; without, for our agent in it. */
static bool launchctl(const char *verb, const char *path) {
    char *target = ph_format("gui/%u%s", getuid(), path ? "" : "/" LABEL);
    bool done = ph_helper_program_run((const char *[]){"launchctl", verb, target, path, NULL});
    free(target);
    return done;
}

static void put_string(ph_buf *agent, const char *text) {
    ph_buf_printf(agent, "<string>");
    for (; *text; text++)
        ph_buf_printf(agent, strchr("<>&", *text) ? "&#%d;" : "%c", *text);
    ph_buf_printf(agent, "</string>");
}

/* A stop has time for both stages of stopping a game, and a hand-over. */
static int write_agent(const char *path, ph_error *error) {
    ph_buf agent = {0};
    char *program = ph_process_own_program();
    const char *home = getenv("PORTHOLE_HOME");
    ph_buf_printf(&agent, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<plist version=\"1.0\"><dict>\n"
                          "<key>Label</key><string>" LABEL "</string>\n<key>RunAtLoad</key><true/>\n"
                          "<key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>\n"
                          "<key>ExitTimeOut</key><integer>420</integer>\n<key>ProgramArguments</key><array>");
    put_string(&agent, program);
    ph_buf_printf(&agent, "<string>daemon</string></array>\n");
    if (home) {
        ph_buf_printf(&agent, "<key>EnvironmentVariables</key><dict><key>PORTHOLE_HOME</key>");
        put_string(&agent, home);
        ph_buf_printf(&agent, "</dict>\n");
    }
    ph_buf_printf(&agent, "</dict></plist>\n");
    int status = ph_file_replace(path, ph_buf_bytes(&agent), error);
    ph_buf_free(&agent);
    free(program);
    return status;
}

static int set_agent(bool wanted, ph_error *error) {
    char *path = agent_path();
    int cause = wanted ? 0 : ph_fs_remove(path);
    int status = wanted ? write_agent(path, error) : cause ? ph_fs_fail(error, cause, "remove", path) : 0;
    free(path);
    return status;
}

int ph_autostart_install(char **place, ph_error *error) {
    int status = write_agent(*place = agent_path(), error);
    if (status || ph_autostart_start())
        return status;
    return ph_fail_because(error, PH_ERR_FAILED, "no_autostart", "Wrote %s, but launchd did not start it.", *place);
}

int ph_autostart_uninstall(ph_error *error) {
    launchctl("bootout", NULL);
    return set_agent(false, error);
}

int ph_autostart_enable(bool enabled, ph_error *error) {
    return enabled == ph_autostart_is_installed() ? 0 : set_agent(enabled, error);
}

bool ph_autostart_is_installed(void) {
    char *path = agent_path();
    bool exists = ph_fs_exists(path);
    free(path);
    return exists;
}

bool ph_autostart_start(void) {
    char *path = agent_path();
    bool started = ph_fs_exists(path) && (launchctl("kickstart", NULL) || launchctl("bootstrap", path));
    free(path);
    return started;
}

const char *ph_autostart_advice(void) {
    return "";
}
