#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <sodium.h>
#include <stdio.h>
#include <strings.h>

#define SPACES " \t\r\n"

char *ph_hex(char *out, const void *bytes, size_t len) {
    return sodium_bin2hex(out, 2 * len + 1, bytes, len);
}

bool ph_unhex(void *out, size_t len, const char *text) {
    return strlen(text) == 2 * len && sodium_hex2bin(out, len, text, 2 * len, NULL, NULL, NULL) == 0;
}

/* The length of the character that `text` starts with, or 0 if that is not UTF-8. */
static size_t decode_character(const uint8_t *text, size_t len, uint32_t *character) {
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    *character = text[0];
    if (text[0] < 0x80)
        return 1;
    size_t width = text[0] >= 0xf0 ? 4 : text[0] >= 0xe0 ? 3 : 2;
    if (text[0] < 0xc0 || text[0] > 0xf4 || width > len)
        return 0;
    uint32_t c = text[0] & 0x7fU >> width;
    for (size_t i = 1; i < width; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        c = c << 6 | (text[i] & 0x3f);
    }
    *character = c;
    return c < least[width] || c > 0x10ffff || (c >= 0xd800 && c <= 0xdfff) ? 0 : width;
}

bool ph_utf8_valid(ph_bytes text) {
    uint32_t character;
    for (size_t at = 0, width; at < text.len; at += width)
        if (!(width = decode_character(text.data + at, text.len - at, &character)))
            return false;
    return true;
}

static bool steers_terminal(uint32_t c) {
    return c < 0x20 || (c >= 0x7f && c < 0xa0) || (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
}

char *ph_text_clean(char *out, size_t out_bytes, ph_bytes text) {
    size_t used = 0;
    for (size_t at = 0; at < text.len;) {
        uint32_t character;
        size_t width = decode_character(text.data + at, text.len - at, &character);
        ph_bytes shown = width && !steers_terminal(character) ? (ph_bytes){text.data + at, width} : ph_text_bytes("?");
        if (used + shown.len >= out_bytes)
            break;
        memmove(out + used, shown.data, shown.len);
        used += shown.len;
        at += PH_MAX(width, 1);
    }
    out[used] = 0;
    return out;
}

char *ph_text_trim(char *text) {
    text += strspn(text, SPACES);
    for (size_t len = strlen(text); len && strchr(SPACES, text[len - 1]); len--)
        text[len - 1] = 0;
    return text;
}

bool ph_text_number(const char *text, uint64_t max, uint64_t *number) {
    text += strspn(text, SPACES);
    char *end;
    errno = 0;
    uint64_t value = strtoull(text, &end, 10);
    if (!isdigit((unsigned char)*text) || errno || end[strspn(end, SPACES)] || value > max)
        return false;
    *number = value;
    return true;
}

/* Whether `text` is `word`, but for letter case and the spaces around it. */
static bool is_word(const char *text, const char *word) {
    text += strspn(text, SPACES);
    size_t len = strlen(word);
    return strncasecmp(text, word, len) == 0 && !text[len + strspn(text + len, SPACES)];
}

bool ph_text_bool(const char *text, bool *value) {
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on", "0", "1"};
    for (size_t i = 0; i < PH_COUNT(words); i++) {
        if (is_word(text, words[i])) {
            *value = i % 2;
            return true;
        }
    }
    return false;
}

bool ph_text_size(const char *text, uint64_t *bytes) {
    text += strspn(text, SPACES);
    char *unit;
    double value = strtod(text, &unit);
    if (!isdigit((unsigned char)*text))
        return false;
    unit += strspn(unit, SPACES);
    static const char prefixes[] = "kmgt";
    const char *prefix = *unit ? strchr(prefixes, tolower((unsigned char)*unit)) : NULL;
    const char *rest = prefix ? unit + 1 : unit;
    bool decimal = is_word(rest, "b");
    if (!decimal && !is_word(rest, "") && !(prefix && is_word(rest, "ib")))
        return false;
    for (const char *step = prefixes; prefix && step <= prefix; step++)
        value *= decimal ? 1000 : 1024;
    if (value >= 0x1p63)
        return false;
    *bytes = (uint64_t)value;
    return true;
}

char *ph_size_text(char out[PH_SIZE_TEXT_BYTES], uint64_t bytes) {
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    size_t unit = 0;
    double value = (double)bytes;
    for (; value >= 1000 && unit + 1 < PH_COUNT(units); unit++)
        value /= 1024;
    snprintf(out, PH_SIZE_TEXT_BYTES, "%.*f %s", unit && value < 100 ? 1 : 0, value, units[unit]);
    return out;
}
