#include "cli/passphrase.h"

#include "base/text.h"
#include "cli/operation.h"
#include "cli/output.h"
#include "daemon/operation.h"
#include "os/terminal.h"

#include <sodium.h>
#include <stdio.h>

enum { MAX_BYTES = 1024, POLL_MS = 20 };

/* Through os/terminal.h, which gives UTF-8 on every system, so that a passphrase is the same on each. */
static void read_line(char out[MAX_BYTES]) {
    size_t len = 0;
    for (int got; !memchr(out, '\n', len) && len < MAX_BYTES - 1; len += (size_t)got) {
        if ((got = ph_terminal_read(out + len, MAX_BYTES - 1 - len)) < 0)
            break;
        if (!got)
            uv_sleep(POLL_MS);
    }
    out[len] = 0;
    out[strcspn(out, "\r\n")] = 0;
    if (strncmp(out, "\xef\xbb\xbf", 3) == 0)
        memmove(out, out + 3, strlen(out + 3) + 1);
}

static void ask(const char *question, char out[MAX_BYTES]) {
    ph_terminal_set_echo(false);
    fputs(question, stderr);
    read_line(out);
    ph_terminal_set_echo(true);
    fputs("\n", stderr);
}

static int obtain(char out[MAX_BYTES], bool is_new, ph_error *error) {
    const char *given = getenv("PORTHOLE_PASSPHRASE");
    char again[MAX_BYTES];
    if (given && *given) {
        snprintf(out, MAX_BYTES, "%s", given);
        return 0;
    }
    if (!ph_terminal_is(PH_STDIN)) {
        read_line(out);
        return 0;
    }
    ask(is_new ? "Choose a passphrase: " : "Passphrase: ", out);
    if (!is_new || !*out)
        return 0;
    ask("Type it again: ", again);
    bool same = strcmp(out, again) == 0;
    sodium_memzero(again, sizeof again);
    return same ? 0 : ph_fail(error, PH_ERR_WRONG_PASSWORD, "The two passphrases differ, so nothing was written.");
}

int ph_cli_operate_with_passphrase(const char *operation, const ph_args *args, bool is_new, ph_error *error) {
    char passphrase[MAX_BYTES] = "";
    int status = obtain(passphrase, is_new, error);
    if (!status && !ph_utf8_valid(ph_text_bytes(passphrase)))
        status = ph_fail(error, PH_ERR_USAGE, "The passphrase must be UTF-8.");
    if (!status) {
        json_t *arguments = ph_args_json(args, ph_operation_find(operation)->arguments, NULL);
        json_object_set_new(arguments, "passphrase", json_string(passphrase));
        status = ph_cli_request(operation, args, arguments, &ph_output, error);
    }
    sodium_memzero(passphrase, sizeof passphrase);
    return status;
}
