/* What people and their programs type: invites, ports, sizes, addresses, services files and control lines. */
#include "base/text.h"
#include "directory/invite.h"
#include "nodera/services.h"
#include "tunnel/share.h"
#include "wire/control_line.h"

#include <assert.h>

static void check_invite(ph_bytes text) {
    ph_invite invite, again;
    char canonical[PH_INVITE_TEXT_BYTES];
    if (ph_invite_parse(&invite, text, NULL) == 0)
        assert(ph_invite_parse(&again, ph_text_bytes(ph_invite_text(canonical, &invite)), NULL) == 0 &&
               ph_code_equal(&invite.code, &again.code) && strcmp(invite.server, again.server) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *text = ph_memdup(data, size), *invite = ph_format("game-a3f9c2-7k4m-q9xw-2h01@%s", text), clean[64];
    check_invite((ph_bytes){data, size});
    check_invite(ph_text_bytes(invite));
    ph_shares_add(&(ph_shares){0}, text, NULL);
    ph_listen_parse(&(ph_addr){0}, text, NULL);
    ph_text_size(text, &(uint64_t){0});
    ph_services_parse(&(ph_services){0}, (ph_bytes){data, size});
    assert(ph_utf8_valid(ph_text_bytes(ph_text_clean(clean, sizeof clean, (ph_bytes){data, size}))) &&
           !strchr(clean, 27));
    ph_control_line line;
    ph_buf decoded = {0};
    ph_control_line_parse(&line, (ph_bytes){data, size});
    for (size_t i = 0; i < PH_CONTROL_MAX_ARGS; i++) {
        assert(strncmp(line.rests[i], line.args[i], strlen(line.args[i])) == 0);
        ph_base64_decode(&decoded, line.args[i]);
    }
    ph_buf_free(&decoded);
    free(line.words);
    free(invite);
    free(text);
    return 0;
}
