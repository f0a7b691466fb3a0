#include "cli/user_unit.h"

#include "cli/output.h"
#include "os/autostart.h"

int ph_user_unit_install(ph_error *error) {
    char *place = NULL;
    int status = ph_autostart_install(&place, error);
    if (!status)
        ph_emit(&ph_output, "installed", json_pack("{so}", "path", ph_json_text(place)),
                "The daemon runs now, and whenever you log in. %s", ph_autostart_advice());
    free(place);
    return status;
}

int ph_user_unit_uninstall(ph_error *error) {
    int status = ph_autostart_uninstall(error);
    if (!status)
        ph_emit(&ph_output, "uninstalled", NULL, "The daemon no longer starts by itself. Your worlds stay.");
    return status;
}
