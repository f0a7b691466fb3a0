#include "cli/sharing.h"

static const ph_option listen_at = {.name = "listen",
                                    .letter = 'l',
                                    .type = PH_OPTION_TEXT,
                                    .value_name = "[ADDR:]PORT",
                                    .help = "where your game connects; once for each of the host's ports, in order"};

static int run(const ph_args *args, ph_error *error) {
    ph_session_config config = {0};
    int status = 0;
    for (const char *text; !status && (text = ph_args_nth(args, &listen_at, config.listen_count));)
        status = config.listen_count < PH_MAX_SHARES
                     ? ph_listen_parse(&config.listen[config.listen_count++], text, error)
                     : ph_fail(error, PH_ERR_USAGE, "A host shares at most %d ports.", PH_MAX_SHARES);
    /* A pasted invite may have come apart at a space, or have the command in front of it once more. */
    ph_buf pasted = {0};
    for (size_t i = 0; i < args->operand_count; i++)
        ph_buf_printf(&pasted, "%s%s", i ? " " : "", args->operands[i]);
    if (!status)
        status = ph_invite_parse(&config.invite, ph_buf_bytes(&pasted), error);
    ph_buf_free(&pasted);
    return status ? status : ph_sharing_run(args, &config, error);
}

const ph_command ph_command_join = {
    .name = "join",
    .group = PH_GROUP_PLAY,
    .operands = "INVITE",
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .summary = "Join a friend's game",
    .details =
        "INVITE is CODE@SERVER. A bare CODE is looked for on your network and at your own server.\n"
        "Your game then connects to the address that this prints. Leave it running while you play.\n"
        "With --run you take over when the host leaves. Some games run scripts that are in the save, so that means "
        "trusting those who hosted before you.",
    .options = (const ph_option *const[]){&listen_at, PH_SHARING_OPTIONS, &ph_option_copy, PH_WORLD_OPTIONS, NULL},
    .examples = (const char *const[]){"porthole join game-a3f9c2-7k4m-q9xw-2hvb@play.example.org",
                                      "porthole join game-a3f9c2-7k4m-q9xw-2hvb --listen 25566", NULL},
    .run = run,
};
