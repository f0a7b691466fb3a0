#include "cli/nodera_service.h"
#include "wire/tracker.h"

static int run(const ph_args *args, ph_error *error) {
    return ph_nodera_service_run(PH_SERVICE_RENDEZVOUS, args, error);
}

const ph_command ph_command_rendezvous = {
    .name = "rendezvous",
    .alias = "nodera-rendezvous",
    .group = PH_GROUP_SERVERS,
    .summary = "Run a rendezvous alone, in place of Nodera's",
    .details = PH_NODERA_SERVICE_DETAILS("nodera-rendezvous", "NODERA_RENDEZVOUS_"),
    .options = ph_nodera_service_options,
    .examples = (const char *const[]){"porthole rendezvous --config rendezvous.toml",
                                      "porthole rendezvous --healthcheck 127.0.0.1:25601", NULL},
    .own_config = true,
    .run = run,
};
