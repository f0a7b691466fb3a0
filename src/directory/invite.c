#include "directory/invite.h"

#include "base/stretch.h"
#include "base/text.h"

#include <ctype.h>
#include <sodium.h>
#include <stdio.h>

#define PREFIX "game"
#define EXAMPLE "game-a3f9c2-7k4m-q9xw-2hvb"
enum { ID_DIGITS = 6, SECRET_DIGITS = 12, MAX_PASTED_BYTES = 8192 };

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

/* The digit that was meant, or 0 if none can stand at that place in a code. */
static char digit_at(size_t place, char typed) {
    char c = (char)tolower(typed);
    c = (char)(c == 'o' ? '0' : c == 'i' || c == 'l' ? '1' : c);
    return (char)(memchr(digits, c, place < ID_DIGITS ? 16 : 32) ? c : 0);
}

/* The length of the whole code that `text` starts with, or 0. Its groups must all be parted in one way, or the next
 * word of a sentence could pass for the last of them. */
static size_t code_length(const char *text) {
    static const size_t groups[] = {ID_DIGITS, 4, 4, 4};
    if (strncasecmp(text, PREFIX, strlen(PREFIX)) != 0)
        return 0;
    const char *at = text + strlen(PREFIX);
    size_t place = 0, dashes = 0;
    for (size_t group = 0; group < PH_COUNT(groups); group++) {
        size_t gap = strspn(at, "- ");
        dashes += memchr(at, '-', gap) != NULL;
        at += gap;
        for (size_t i = 0; i < groups[group]; i++)
            if (!digit_at(place++, *at++))
                return 0;
    }
    bool goes_on = isalnum((unsigned char)at[*at == '-']);
    return goes_on || dashes % PH_COUNT(groups) ? 0 : (size_t)(at - text);
}

static char *find_code(char *text) {
    while (*text && !code_length(text))
        text++;
    return *text ? text : NULL;
}

/* Where no whole code is: the part that was most likely meant for one, for parse_code() to take or to explain. */
static char *find_attempt(char *text) {
    char *start = NULL;
    for (char *at = text; *at && !start; at++)
        if (strncasecmp(at, PREFIX "-", sizeof PREFIX) == 0)
            start = at;
    start = ph_text_trim(start ? start : text);
    for (size_t len = strlen(start); len && strchr(" .,;!", start[len - 1]);)
        start[--len] = 0;
    return start;
}

/* The server that follows a code, cut from the rest of the sentence in place; NULL if none does. */
static char *cut_server(char *after_code) {
    char *at = after_code + strspn(after_code, " ");
    size_t sign = *at == '@' ? 1 : strncmp(at, "%40", 3) == 0 ? 3 : 0; /* as in a mailto: link */
    if (!sign)
        return NULL;
    char *server = at + sign + strspn(at + sign, " ");
    size_t len = strcspn(server, " ,;!&{}");
    const char *query = memchr(server, '?', len);
    if (query && memchr(query, '=', len - (size_t)(query - server)))
        len = (size_t)(query - server);
    while (len && (strchr(".:?_~", server[len - 1]) || (server[len - 1] == ']' && !memchr(server, '[', len))))
        len--;
    server[len] = 0;
    bool mentions_person = at != after_code && server == at + sign && !strpbrk(server, ".:");
    return mentions_person ? NULL : server;
}

static int parse_code(ph_code *code, const char *text, ph_error *error) {
    if (strncasecmp(text, PREFIX, strlen(PREFIX)) != 0)
        return ph_fail(error, PH_ERR_BAD_INVITE, "\"%.60s\" is not an invite. One looks like " EXAMPLE ".", text);
    char found[MAX_PASTED_BYTES];
    size_t count = 0;
    for (const char *at = text + strlen(PREFIX); *at; at++) {
        if (*at == '-' || *at == ' ')
            continue;
        char c = digit_at(count, *at);
        if (!c)
            return ph_fail(error, PH_ERR_BAD_INVITE,
                           "The code \"%.60s\" has a \"%c\" where none can be. Ask for it again, and paste it.", text,
                           *at);
        found[count++] = c;
    }
    if (count == ID_DIGITS)
        return ph_fail_because(error, PH_ERR_BAD_INVITE, "frp_code",
                               "\"%.60s\" is only the start of a code like " EXAMPLE ". Ask for all of it.", text);
    if (count != ID_DIGITS + SECRET_DIGITS)
        return ph_fail(error, PH_ERR_BAD_INVITE,
                       "The code \"%.60s\" is too %s: one looks like " EXAMPLE ". Ask for it again, and paste it.",
                       text, count < ID_DIGITS + SECRET_DIGITS ? "short" : "long");
    snprintf(code->room_id, sizeof code->room_id, PREFIX "-%.*s", ID_DIGITS, found);
    memcpy(code->secret, found + ID_DIGITS, SECRET_DIGITS);
    return 0;
}

static int parse_code_at(ph_code *code, const char *text, size_t len, ph_error *error) {
    char *alone = ph_memdup(text, len);
    int status = parse_code(code, alone, error);
    free(alone);
    return status;
}

static bool holds_another_code(char *text, const ph_code *code) {
    ph_code other;
    for (; (text = find_code(text)); text++)
        if (parse_code_at(&other, text, code_length(text), NULL) == 0 && !ph_code_equal(&other, code))
            return true;
    return false;
}

int ph_invite_parse(ph_invite *invite, ph_bytes text, ph_error *error) {
    *invite = (ph_invite){0};
    if (text.len >= MAX_PASTED_BYTES || !ph_utf8_valid(text))
        return ph_fail(error, PH_ERR_BAD_INVITE, "That is not an invite. One looks like " EXAMPLE ".");
    char plain[MAX_PASTED_BYTES];
    make_plain(plain, text);
    char *whole = find_code(plain), *code = whole ? whole : find_attempt(plain);
    size_t len = whole ? code_length(code) : strcspn(code, "@");
    int status = parse_code_at(&invite->code, code, len, error);
    if (!status && holds_another_code(code + len, &invite->code))
        return ph_fail(error, PH_ERR_BAD_INVITE, "That text holds two different invites. Paste only one of them.");
    const char *server = cut_server(code + len);
    if (status || !server)
        return status;
    ph_error cause;
    if (ph_server_name_parse(invite->server, server, &cause))
        return ph_fail(error, PH_ERR_BAD_INVITE, "The part of the invite after \"@\" is wrong. %.900s", cause.message);
    return 0;
}

bool ph_invite_is_meant(const char *text) {
    ph_invite invite;
    for (const char *at = text; *at; at++)
        if (strncasecmp(at, PREFIX "-", sizeof PREFIX) == 0 &&
            strspn(at + sizeof PREFIX, "0123456789abcdefABCDEF") >= ID_DIGITS)
            return true;
    return ph_invite_parse(&invite, ph_text_bytes(text), NULL) == 0;
}

void ph_room_keys_derive(ph_room_keys *keys, const ph_code *code) {
    uint8_t salt[16] = {0}, master[32], seed[32], dht_seed[32];
    memcpy(salt, code->room_id, strlen(code->room_id));
    ph_stretch(master, ph_text_bytes(code->secret), salt);
    uint8_t *subkeys[] = {seed, keys->admission, keys->probe, keys->lan, dht_seed, keys->record};
    for (size_t i = 0; i < PH_COUNT(subkeys); i++)
        crypto_kdf_derive_from_key(subkeys[i], 32, i + 1, "porthole", master);
    ph_keypair_from_seed(&keys->room, seed);
    ph_keypair_from_seed(&keys->dht, dht_seed);
    sodium_memzero(dht_seed, sizeof dht_seed);
    sodium_memzero(master, sizeof master);
    sodium_memzero(seed, sizeof seed);
}
