#include "cli/qr.h"

#include "base/json.h"
#include "cli/output.h"

#include <qrencode.h>
#include <stdbool.h>
#include <stdio.h>

enum { MARGIN = 2 };

static bool is_dark(const QRcode *code, int x, int y) {
    return x >= 0 && y >= 0 && x < code->width && y < code->width && code->data[y * code->width + x] & 1;
}

/* The light modules are drawn, two to a character, since most terminals are dark. */
static void print_code(const char *text) {
    static const char *const blocks[] = {"█", "▄", "▀", " "};
    QRcode *code = QRcode_encodeString8bit(text, 0, QR_ECLEVEL_L);
    if (!code)
        return;
    for (int y = -MARGIN; y < code->width + MARGIN; y += 2) {
        for (int x = -MARGIN; x < code->width + MARGIN; x++)
            fputs(blocks[is_dark(code, x, y) + 2 * is_dark(code, x, y + 1)], stdout);
        putchar('\n');
    }
    fflush(stdout);
    QRcode_free(code);
}

static void print_with_code(void *context PH_UNUSED, json_t *event) {
    ph_output.receive(NULL, event);
    if (ph_field_is(event, "event", "hosting"))
        print_code(ph_field_text(event, "invite"));
}

const ph_option ph_option_qr = {.name = "qr", .type = PH_OPTION_SWITCH, .help = "also show the invite as a QR code"};

const ph_events *ph_qr_output(const ph_args *args) {
    static const ph_events with_code = {print_with_code, NULL};
    return ph_args_switch(args, &ph_option_qr) && !ph_output_is_json() ? &with_code : &ph_output;
}
