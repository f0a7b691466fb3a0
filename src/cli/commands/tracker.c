#include "wire/tracker.h"
#include "cli/nodera_service.h"

static int run(const ph_args *args, ph_error *error) {
    return ph_nodera_service_run(PH_SERVICE_TRACKER, args, error);
}

const ph_command ph_command_tracker = {
    .name = "tracker",
    .alias = "nodera-tracker",
    .group = PH_GROUP_SERVERS,
    .summary = "Run a tracker alone, in place of Nodera's",
    .details = PH_NODERA_SERVICE_DETAILS("nodera-tracker", "NODERA_TRACKER_"),
    .options = ph_nodera_service_options,
    .examples = (const char *const[]){"porthole tracker --config tracker.toml",
                                      "porthole tracker --healthcheck 127.0.0.1:25600", NULL},
    .own_config = true,
    .run = run,
};
