#include "cli/qr.h"

#include <qrencode.h>
#include <stdbool.h>
#include <stdio.h>

enum { MARGIN = 2 };

static bool is_dark(const QRcode *code, int x, int y) {
    return x >= 0 && y >= 0 && x < code->width && y < code->width && code->data[y * code->width + x] & 1;
}

/* The light modules are drawn, two to a character, since most terminals are dark. */
void ph_qr_print(const char *text) {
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
