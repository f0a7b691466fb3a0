#include "nodera/nodera_home.h"

#include "base/text.h"

#include <uv.h>

const char *ph_nodera_variable(const char *name, const char *fallback) {
    char *full = ph_format("NODERA_%s", name);
    const char *value = getenv(full);
    free(full);
    return value && value[strspn(value, " \t\r\n")] ? value : fallback;
}

uint64_t ph_nodera_number(const char *name, uint64_t max, uint64_t fallback) {
    uint64_t number;
    return ph_text_number(ph_nodera_variable(name, ""), max, &number) ? number : fallback;
}

bool ph_nodera_switch(const char *name, bool fallback) {
    bool value;
    return ph_text_bool(ph_nodera_variable(name, ""), &value) ? value : fallback;
}

char *ph_nodera_path(const char *variable, bool in_state_folder, const char *name) {
    const char *given = variable ? ph_nodera_variable(variable, NULL) : NULL;
    const char *state = in_state_folder ? ph_nodera_variable("STATE_DIR", NULL) : NULL;
    char home[4096] = "";
    size_t len = sizeof home;
    uv_os_homedir(home, &len);
    return given ? ph_strdup(given) : state ? ph_format("%s/%s", state, name) : ph_format("%s/.nodera/%s", home, name);
}
