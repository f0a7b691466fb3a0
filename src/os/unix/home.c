#include "os/home.h"

#include "base/util.h"

#include <limits.h>
#include <uv.h>

char *ph_home_path(ph_home_kind kind, const char *name) {
    static const struct {
        const char *variable, *under_home;
    } folders[] = {
        [PH_HOME_CONFIG] = {"XDG_CONFIG_HOME", ".config"},
        [PH_HOME_DATA] = {"XDG_DATA_HOME", ".local/share"},
        [PH_HOME_STATE] = {"XDG_STATE_HOME", ".local/state"},
    };
    const char *all = getenv("PORTHOLE_HOME"), *xdg = getenv(folders[kind].variable);
    if (all && *all)
        return ph_format("%s/%s", all, name);
    if (xdg && *xdg == '/')
        return ph_format("%s/porthole/%s", xdg, name);
    char home[PATH_MAX];
    size_t size = sizeof home;
    return ph_format("%s/%s/porthole/%s", uv_os_homedir(home, &size) ? "." : home, folders[kind].under_home, name);
}
