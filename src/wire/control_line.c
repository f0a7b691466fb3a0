#include "wire/control_line.h"

#include "base/text.h"

#include <sodium.h>

#define SPACE " \t\v\f"

static char *take_word(char **at, bool may_be_empty) {
    char *word = may_be_empty ? *at : *at + strspn(*at, SPACE);
    *at = word + strcspn(word, SPACE);
    if (**at)
        *(*at)++ = '\0';
    return word;
}

bool ph_control_line_parse(ph_control_line *parsed, ph_bytes line) {
    size_t half = line.len + 1;
    parsed->words = ph_alloc(2 * half);
    if (line.len)
        memcpy(parsed->words, line.data, line.len);
    char *at = ph_text_trim(parsed->words);
    memcpy(parsed->words + half, parsed->words, half);
    const char *last = strrchr(at, ' ');
    bool is_web = last && strncmp(last, " HTTP/", 6) == 0;
    parsed->verb = take_word(&at, false);
    take_word(&at, false);
    bool has_empties = strcmp(parsed->verb, "NODERA-JOIN") == 0 || strcmp(parsed->verb, "NODERA-WORLDID") == 0 ||
                       strcmp(parsed->verb, "NODERA-HOST") == 0 || strcmp(parsed->verb, "NODERA-REKEY") == 0;
    for (size_t i = 0; i < PH_CONTROL_MAX_ARGS; i++) {
        parsed->args[i] = take_word(&at, has_empties && i);
        parsed->rests[i] = parsed->args[i] + half;
    }
    return !is_web;
}

void ph_base64_encode(ph_buf *out, ph_bytes bytes) {
    size_t room = sodium_base64_ENCODED_LEN(bytes.len, sodium_base64_VARIANT_ORIGINAL);
    sodium_bin2base64((char *)ph_buf_reserve(out, room), room, bytes.data, bytes.len, sodium_base64_VARIANT_ORIGINAL);
    out->len += room - 1;
}

bool ph_base64_decode(ph_buf *out, const char *text) {
    size_t room = strlen(text), len = 0;
    bool valid = sodium_base642bin(ph_buf_reserve(out, room + 1), room, text, room, NULL, &len, NULL,
                                   sodium_base64_VARIANT_ORIGINAL) == 0;
    out->len += valid ? len : 0;
    out->data[out->len] = '\0';
    return valid;
}
