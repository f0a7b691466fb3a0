#include "daemon/settings_list.h"

#include "config/settings.h"
#include "daemon/options.h"

static bool holds_at_once(const ph_option *option) {
    static const ph_option *const at_once[] = {&ph_option_upload_rate, &ph_option_download_rate, &ph_option_replicate,
                                               &ph_option_trackers,    &ph_option_copy,          &ph_option_copy_limit};
    for (size_t i = 0; i < PH_COUNT(at_once); i++)
        if (option == at_once[i])
            return true;
    return false;
}

json_t *ph_settings_list(const ph_args *settings) {
    json_t *list = json_array();
    for (const ph_option *const *each = ph_daemon_options; *each; each++) {
        json_t *fields = ph_setting_describe(settings, *each);
        json_object_update_new(fields, json_pack("{ss sb}", "holds", holds_at_once(*each) ? "now" : "next_room",
                                                 "switch", (*each)->type == PH_OPTION_SWITCH));
        json_array_append_new(list, fields);
    }
    return list;
}
