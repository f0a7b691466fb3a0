#include "hosting/game_output.h"

#include "base/text.h"

#define ESCAPE 0x1b

void ph_game_output_put(ph_game_output *output, ph_bytes bytes) {
    size_t taken = PH_MIN(bytes.len, sizeof output->bytes), kept = PH_MIN(output->len, sizeof output->bytes - taken);
    memmove(output->bytes, output->bytes + output->len - kept, kept);
    memcpy(output->bytes + kept, bytes.data + bytes.len - taken, taken);
    output->len = kept + taken;
    output->total_bytes += bytes.len;
}

bool ph_game_output_holds(const ph_game_output *output, const char *text) {
    for (size_t at = 0, len = strlen(text); at + len <= output->len; at++)
        if (memcmp(output->bytes + at, text, len) == 0)
            return true;
    return false;
}

/* Leaves out ANSI's control sequences, and what a carriage return has had overwritten. */
static void render(ph_buf *shown, ph_bytes line) {
    shown->len = 0;
    for (size_t i = 0; i < line.len; i++) {
        if (line.data[i] == ESCAPE && i + 1 < line.len && line.data[i + 1] == '[') {
            for (i += 2; i < line.len && line.data[i] < '@'; i++) {
            }
        } else if (line.data[i] != '\r') {
            if (i && line.data[i - 1] == '\r')
                shown->len = 0;
            ph_buf_put(shown, line.data[i] == '\t' ? (const uint8_t *)" " : &line.data[i], 1);
        }
    }
}

json_t *ph_game_output_lines(const ph_game_output *output, size_t max_lines) {
    json_t *lines = json_array();
    ph_buf shown = {0};
    char clean[PH_GAME_OUTPUT_BYTES + 1];
    for (size_t end = output->len; end && json_array_size(lines) < max_lines;) {
        size_t start = end;
        while (start && output->bytes[start - 1] != '\n')
            start--;
        bool is_cut = !start && output->total_bytes > output->len;
        render(&shown, (ph_bytes){output->bytes + start, end - start});
        ph_text_clean(clean, sizeof clean, ph_buf_bytes(&shown));
        if (clean[strspn(clean, " ")] && !(is_cut && json_array_size(lines)))
            json_array_insert_new(lines, 0, json_string(clean));
        end = start - (start > 0);
    }
    ph_buf_free(&shown);
    return lines;
}
