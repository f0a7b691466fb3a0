#include "directory/invite.h"

#include "base/stretch.h"
#include "base/text.h"

#include <ctype.h>
#include <sodium.h>
#include <stdio.h>

#define PREFIX "game"
#define EXAMPLE "game-a3f9c2-7k4m-q9xw-2hvb"
enum { ID_DIGITS = 6, SECRET_DIGITS = 12, MAX_PASTED_BYTES = 1024 };

/* Crockford's base32, whose first 16 digits are those of hex. */
static const char digits[] = "0123456789abcdefghjkmnpqrstvwxyz";

ph_code ph_code_found(const uint8_t founder_key[PH_KEY_BYTES], const uint8_t seed[PH_FOUNDER_SEED_BYTES]) {
    uint8_t input[16 + PH_KEY_BYTES + PH_FOUNDER_SEED_BYTES] = "porthole-code1", hash[PH_HASH_BYTES];
    memcpy(input + 16, founder_key, PH_KEY_BYTES);
    memcpy(input + 16 + PH_KEY_BYTES, seed, PH_FOUNDER_SEED_BYTES);
    ph_sha256(hash, input, sizeof input);
    ph_code code = {.room_id = PREFIX "-"};
    ph_hex(code.room_id + sizeof PREFIX, hash, ID_DIGITS / 2);
    uint64_t bits = ph_load_be(hash + ID_DIGITS / 2, 8);
    for (int i = 0; i < SECRET_DIGITS; i++, bits <<= 5)
        code.secret[i] = digits[bits >> 59];
    return code;
}

bool ph_code_equal(const ph_code *a, const ph_code *b) {
    return strcmp(a->room_id, b->room_id) == 0 && sodium_memcmp(a->secret, b->secret, SECRET_DIGITS) == 0;
}

char *ph_code_text(char out[PH_INVITE_TEXT_BYTES], const ph_code *code) {
    snprintf(out, PH_INVITE_TEXT_BYTES, "%s-%.4s-%.4s-%.4s", code->room_id, code->secret, code->secret + 4,
             code->secret + 8);
    return out;
}

char *ph_invite_text(char out[PH_INVITE_TEXT_BYTES], const ph_invite *invite) {
    size_t len = strlen(ph_code_text(out, &invite->code));
    if (*invite->server)
        snprintf(out + len, PH_INVITE_TEXT_BYTES - len, "@%s", invite->server);
    return out;
}

/* The ASCII that a chat program or a keyboard layout turned into `c`: a space for quotes and brackets, 0 for what is
 * invisible, '?' for anything else. */
static char plain_form(uint32_t c) {
    static const struct {
        uint32_t first, last;
        char plain;
    } forms[] = {
        {'\t', '\r', ' '},     {0xa0, 0xa0, ' '},     {0xab, 0xab, ' '},     {0xad, 0xad, 0},
        {0xb4, 0xb4, ' '},     {0xbb, 0xbb, ' '},     {0x2000, 0x200a, ' '}, {0x200b, 0x200f, 0},
        {0x2010, 0x2015, '-'}, {0x2018, 0x201f, ' '}, {0x2028, 0x2029, ' '}, {0x202a, 0x202e, 0},
        {0x202f, 0x202f, ' '}, {0x2039, 0x203a, ' '}, {0x2060, 0x2069, 0},   {0x2212, 0x2212, '-'},
        {0x3000, 0x3000, ' '}, {0x3002, 0x3002, '.'}, {0x300c, 0x300f, ' '}, {0x30fc, 0x30fc, '-'},
        {0xfe58, 0xfe58, '-'}, {0xfe63, 0xfe63, '-'}, {0xfeff, 0xfeff, 0},
    };
    for (size_t i = 0; i < PH_COUNT(forms); i++)
        if (c >= forms[i].first && c <= forms[i].last)
            return forms[i].plain;
    if (c >= 0xff01 && c <= 0xff5e) /* full-width ASCII */
        c -= 0xfee0;
    if (c < ' ' || c > '~')
        return '?';
    return (char)(strchr("\"'`<>()*|", (int)c) ? ' ' : c);
}

/* `text` is valid UTF-8, and no longer than `out`. */
static void make_plain(char *out, ph_bytes text) {
    for (size_t at = 0; at < text.len;) {
        uint32_t c = text.data[at++];
        if (c >= 0x80)
            c &= c >= 0xf0 ? 0x07 : c >= 0xe0 ? 0x0f : 0x1f;
        while (at < text.len && (text.data[at] & 0xc0) == 0x80)
            c = c << 6 | (text.data[at++] & 0x3f);
        *out = plain_form(c);
        out += *out != 0;
    }
    *out = 0;
}

/* Cuts what a sentence puts after the invite, and a whole command line before it. */
static char *cut_surroundings(char *text) {
    size_t len = strlen(text);
    while (len && strchr(" .,;!", text[len - 1]))
        text[--len] = 0;
    char *command = strcasestr(text, " join ");
    return ph_text_trim(command ? command + strlen(" join ") : text);
}

static int parse_code(ph_code *code, const char *text, ph_error *error) {
    if (strncasecmp(text, PREFIX, strlen(PREFIX)) != 0)
        return ph_fail(error, PH_ERR_BAD_INVITE, "\"%.60s\" is not an invite. One looks like " EXAMPLE "@server.",
                       text);
    char found[MAX_PASTED_BYTES];
    size_t count = 0;
    for (const char *at = text + strlen(PREFIX); *at; at++) {
        char c = (char)tolower(*at);
        if (c == '-' || c == ' ')
            continue;
        c = (char)(c == 'o' ? '0' : c == 'i' || c == 'l' ? '1' : c);
        if (!memchr(digits, c, count < ID_DIGITS ? 16 : 32))
            return ph_fail(error, PH_ERR_BAD_INVITE,
                           "The code \"%.60s\" has a \"%c\" where none can be. Ask for it again, and paste it.", text,
                           *at);
        found[count++] = c;
    }
    if (count == ID_DIGITS)
        return ph_fail(error, PH_ERR_BAD_INVITE,
                       "\"%.60s\" is only the start of a code like " EXAMPLE ". Ask for all of it. If it is a room of "
                       "frp-sh's, use: porthole game join",
                       text);
    if (count != ID_DIGITS + SECRET_DIGITS)
        return ph_fail(error, PH_ERR_BAD_INVITE,
                       "The code \"%.60s\" is too %s: one looks like " EXAMPLE ". Ask for it again, and paste it.",
                       text, count < ID_DIGITS + SECRET_DIGITS ? "short" : "long");
    snprintf(code->room_id, sizeof code->room_id, PREFIX "-%.*s", ID_DIGITS, found);
    memcpy(code->secret, found + ID_DIGITS, SECRET_DIGITS);
    return 0;
}

int ph_invite_parse(ph_invite *invite, ph_bytes text, ph_error *error) {
    *invite = (ph_invite){0};
    if (text.len >= MAX_PASTED_BYTES || !ph_utf8_valid(text))
        return ph_fail(error, PH_ERR_BAD_INVITE, "That is not an invite. One looks like " EXAMPLE "@server.");
    char plain[MAX_PASTED_BYTES];
    make_plain(plain, text);
    char *code = cut_surroundings(plain), *server = strchr(code, '@');
    if (server)
        *server++ = 0;
    int status = parse_code(&invite->code, code, error);
    if (status || !server)
        return status;
    ph_error cause;
    if (ph_server_name_parse(invite->server, server, &cause))
        return ph_fail(error, PH_ERR_BAD_INVITE, "The part of the invite after \"@\" is wrong. %.900s", cause.message);
    return 0;
}

void ph_room_keys_derive(ph_room_keys *keys, const ph_code *code) {
    uint8_t salt[16] = {0}, master[32], seed[32];
    memcpy(salt, code->room_id, strlen(code->room_id));
    ph_stretch(master, ph_text_bytes(code->secret), salt);
    uint8_t *subkeys[] = {seed, keys->admission, keys->probe, keys->lan};
    for (size_t i = 0; i < PH_COUNT(subkeys); i++)
        crypto_kdf_derive_from_key(subkeys[i], 32, i + 1, "porthole", master);
    ph_keypair_from_seed(&keys->room, seed);
    sodium_memzero(master, sizeof master);
    sodium_memzero(seed, sizeof seed);
}
