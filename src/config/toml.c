#include "config/toml.h"

#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdefABCDEF"

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

static bool skip(ph_toml *t, const char *word) {
    bool found = starts_with(t->at, word);
    t->at += found ? strlen(word) : 0;
    return found;
}

/* Web pages and chat programs put no-break and other spaces where a plain one was typed. */
static size_t space_width(const char *at) {
    static const char *const spaces[] = {" ",      "\t",     "\u00a0", "\u2002", "\u2003",       "\u2007",
                                         "\u2009", "\u200b", "\u202f", "\u3000", BYTE_ORDER_MARK};
    for (size_t i = 0; i < PH_COUNT(spaces); i++)
        if (*at == *spaces[i] && starts_with(at, spaces[i]))
            return strlen(spaces[i]);
    return 0;
}

static void skip_spaces(ph_toml *t) {
    for (size_t width; (width = space_width(t->at));)
        t->at += width;
}

static bool at_line_end(const ph_toml *t) {
    return !*t->at || *t->at == '\r' || *t->at == '\n';
}

static bool skip_line_end(ph_toml *t) {
    return skip(t, "\r\n") || skip(t, "\n") || skip(t, "\r");
}

static void skip_comment(ph_toml *t, const char *marks) {
    skip_spaces(t);
    if (*t->at && strchr(marks, *t->at))
        t->at += strcspn(t->at, "\r\n");
}

static void skip_blank_lines(ph_toml *t) {
    do
        skip_comment(t, "#");
    while (skip_line_end(t));
}

static void put_character(ph_buf *out, uint32_t c) {
    int more = c < 0x80 ? 0 : c < 0x800 ? 1 : c < 0x10000 ? 2 : 3;
    ph_buf_put_be(out, 1, (more ? 0xff80U >> more : 0) | c >> 6 * more);
    while (more-- > 0)
        ph_buf_put_be(out, 1, 0x80 | (c >> 6 * more & 0x3f));
}

/* After the backslash. */
static bool take_escape(ph_toml *t, bool multiline, ph_buf *out) {
    static const char letters[] = "btnfr\"\\", meanings[] = "\b\t\n\f\r\"\\";
    const char *letter = *t->at ? strchr(letters, *t->at) : NULL;
    if (letter) {
        ph_buf_put(out, meanings + (letter - letters), 1);
        t->at++;
        return true;
    }
    if (*t->at == 'u' || *t->at == 'U') {
        char digits[9] = "";
        size_t count = *t->at++ == 'u' ? 4 : 8;
        for (size_t i = 0; i < count; i++)
            if (!isxdigit((unsigned char)(digits[i] = t->at[i])))
                return false;
        t->at += count;
        unsigned long c = strtoul(digits, NULL, 16);
        if (!c || c > 0x10ffff || (c >= 0xd800 && c <= 0xdfff))
            return false;
        put_character(out, (uint32_t)c);
        return true;
    }
    t->at += strspn(t->at, " \t");
    if (!multiline || !skip_line_end(t))
        return false;
    t->at += strspn(t->at, " \t\r\n");
    return true;
}

typedef enum { ESCAPES_NONE, ESCAPES_ALL, ESCAPES_QUOTE_AND_BACKSLASH } escapes;
typedef enum { STRING_READ, STRING_OPEN, STRING_BAD_ESCAPE } string_result;

/* After the opening quotes. */
static string_result take_string_body(ph_toml *t, const char *quotes, escapes known, ph_buf *out) {
    bool multiline = quotes[1];
    while (!starts_with(t->at, quotes) || (multiline && t->at[3] == *quotes)) {
        if (multiline && skip_line_end(t)) {
            ph_buf_put(out, "\n", 1);
        } else if (at_line_end(t)) {
            return STRING_OPEN;
        } else if (known == ESCAPES_ALL && skip(t, "\\")) {
            if (!take_escape(t, multiline, out))
                return STRING_BAD_ESCAPE;
        } else {
            t->at += known != ESCAPES_NONE && (starts_with(t->at, "\\\"") || starts_with(t->at, "\\\\"));
            ph_buf_put(out, t->at++, 1);
        }
    }
    skip(t, quotes);
    return STRING_READ;
}

/* "C:\new" and "saves\world" are paths by somebody who did not double the backslashes, so those stay. */
static bool take_string(ph_toml *t, ph_buf *out) {
    const char *quotes = *t->at == '"' ? "\"\"\"" : "'''";
    if (skip(t, quotes))
        skip_line_end(t);
    else
        skip(t, quotes += 2);
    if (*quotes == '\'')
        return take_string_body(t, quotes, ESCAPES_NONE, out) == STRING_READ;
    const char *body = t->at;
    size_t len = out->len;
    bool drive = isalpha((unsigned char)*body) && starts_with(body + 1, ":\\") && body[3] != '\\';
    string_result result = drive ? STRING_BAD_ESCAPE : take_string_body(t, quotes, ESCAPES_ALL, out);
    if (result == STRING_BAD_ESCAPE) {
        t->at = body;
        out->len = len;
        result = take_string_body(t, quotes, ESCAPES_QUOTE_AND_BACKSLASH, out);
    }
    return result == STRING_READ;
}

/* Whether a comment follows a number or a boolean with no space between, as in `port = 80# web`. "12#ab" may be a
 * password. */
static bool comment_follows_word(const char *text) {
    size_t len = starts_with(text, "true") ? 4 : starts_with(text, "false") ? 5 : strspn(text, DIGITS "_");
    return len && text[len] == '#' && (text[len + 1] == ' ' || !isdigit((unsigned char)*text));
}

/* Up to one of `stops` or a comment, less the spaces at the end. A '#' starts a comment only after a space, so that a
 * password without quotes is not cut short. */
static char *take_bare(ph_toml *t, const char *stops) {
    const char *start = t->at, *end = start;
    for (bool spaced = true; !at_line_end(t) && !strchr(stops, *t->at) && !(spaced && *t->at == '#');) {
        size_t width = space_width(t->at);
        spaced = width;
        t->at += PH_MAX(width, 1);
        end = spaced ? end : t->at;
    }
    return ph_memdup(start, (size_t)(end - start));
}

/* Rewrites 10_000, +5, 0x1f, 0o17 and 0b11 in plain decimal. Takes `text`. */
static char *plain_number(char *text) {
    const char *digits = text + (*text == '+');
    int base = starts_with(text, "0x") ? 16 : starts_with(text, "0o") ? 8 : starts_with(text, "0b") ? 2 : 10;
    digits += base == 10 ? 0 : 2;
    if (!isxdigit((unsigned char)*digits) || digits[strspn(digits, base == 16 ? HEX_DIGITS "_" : DIGITS "_")])
        return text;
    char *plain = ph_alloc(strlen(digits) + 1), *end = plain;
    for (; *digits; digits++)
        if (*digits != '_')
            *end++ = *digits;
    if (base != 10) {
        errno = 0;
        uint64_t value = strtoull(plain, &end, base);
        bool whole = !errno && !*end;
        free(plain);
        plain = whole ? ph_format("%" PRIu64, value) : ph_strdup(text);
    }
    free(text);
    return plain;
}

static bool at_quote(const ph_toml *t) {
    return *t->at == '"' || *t->at == '\'';
}

static bool at_curly_quote(const ph_toml *t) {
    static const char *const quotes[] = {"“", "”", "„", "‘", "’", "«"};
    for (size_t i = 0; i < PH_COUNT(quotes); i++)
        if (starts_with(t->at, quotes[i]))
            return true;
    return false;
}

static int fail_quotes(const ph_toml *t, ph_error *error) {
    return ph_fail(error, PH_ERR_BAD_CONFIG,
                   "check the quotes around the value of %s: they must be straight, and close at its end.", t->key);
}

static int take_item(ph_toml *t, ph_error *error) {
    ph_buf text = {0};
    bool quoted = at_quote(t);
    if (at_curly_quote(t) || (quoted && !take_string(t, &text))) {
        ph_buf_free(&text);
        return fail_quotes(t, error);
    }
    if (!(t->item_count & (t->item_count - 1))) /* doubles at each power of two */
        t->items = ph_realloc(t->items, PH_MAX(2 * t->item_count, 1), sizeof *t->items);
    const char *stops = t->is_array ? ",]#" : comment_follows_word(t->at) ? "#" : "";
    t->items[t->item_count++] = quoted ? ph_memdup(text.data, text.len) : plain_number(take_bare(t, stops));
    ph_buf_free(&text);
    return 0;
}

static int take_array(ph_toml *t, ph_error *error) {
    for (skip_blank_lines(t); !skip(t, "]"); skip_blank_lines(t)) {
        if (*t->at == '[' || *t->at == '{')
            return ph_fail(error, PH_ERR_BAD_CONFIG, "the list of %s may hold only text and numbers.", t->key);
        if (skip(t, ","))
            continue;
        const char *item = t->at;
        int status = *item ? take_item(t, error) : 0;
        if (status)
            return status;
        /* An unquoted "=" is the next setting. */
        if (!*item || (!strchr("\"'", *item) && strchr(t->items[t->item_count - 1], '=')))
            return ph_fail(error, PH_ERR_BAD_CONFIG, "the list of %s has no \"]\" at its end.", t->key);
    }
    return 0;
}

/* [::1]:80 without quotes is no array. */
static bool at_ipv6_address(const ph_toml *t) {
    size_t len = strspn(t->at + 1, HEX_DIGITS ":.");
    return memchr(t->at + 1, ':', len) && (t->at[1 + len] == ']' || t->at[1 + len] == '%');
}

/* NULL if there is none. */
static char *take_key(ph_toml *t, const char *heading, const char *stops) {
    ph_buf key = {0};
    ph_buf_printf(&key, "%s%s", heading ? heading : "", heading ? "." : "");
    bool read = true;
    for (bool more = true; read && more;) {
        skip_spaces(t);
        if (at_quote(t)) {
            read = take_string(t, &key);
        } else {
            char *part = take_bare(t, stops);
            ph_buf_put(&key, part, strlen(part));
            read = *part;
            free(part);
        }
        skip_spaces(t);
        if ((more = skip(t, ".")))
            ph_buf_put(&key, ".", 1);
    }
    char *name = read ? ph_memdup(key.data, key.len) : NULL;
    for (char *c = name; c && *c; c++)
        *c = (char)(*c == '-' || *c == ' ' ? '_' : tolower((unsigned char)*c));
    ph_buf_free(&key);
    return name;
}

static int take_heading(ph_toml *t, ph_error *error) {
    t->kind = PH_TOML_HEADING;
    free(t->heading);
    t->heading = take_key(t, NULL, ".[]");
    bool closed = t->heading && skip(t, "]");
    skip_comment(t, "#;");
    return closed && at_line_end(t) ? 0 : ph_fail(error, PH_ERR_BAD_CONFIG, "write a heading as [name].");
}

static int take_entry(ph_toml *t, ph_error *error) {
    t->kind = PH_TOML_ENTRY;
    t->key = take_key(t, t->heading, ".=:");
    if (!t->key || !(skip(t, "=") || skip(t, ":")))
        return ph_fail(error, PH_ERR_BAD_CONFIG, "write each setting as key = \"value\".");
    skip_spaces(t);
    t->is_array = *t->at == '[' && !at_ipv6_address(t) && skip(t, "[");
    int status = t->is_array ? take_array(t, error) : take_item(t, error);
    skip_comment(t, "#");
    return status || at_line_end(t) ? status : fail_quotes(t, error);
}

static void forget_statement(ph_toml *t) {
    for (size_t i = 0; i < t->item_count; i++)
        free(t->items[i]);
    free(t->items);
    free(t->key);
    t->items = NULL;
    t->key = NULL;
    t->item_count = 0;
    t->is_array = false;
}

static bool statement_is_utf8(const ph_toml *t) {
    bool valid = !t->key || ph_utf8_valid(ph_text_bytes(t->key));
    for (size_t i = 0; valid && i < t->item_count; i++)
        valid = ph_utf8_valid(ph_text_bytes(t->items[i]));
    return valid && (!t->heading || ph_utf8_valid(ph_text_bytes(t->heading)));
}

static void start_statement(ph_toml *t) {
    size_t start = 0;
    do {
        start = (size_t)(t->at - t->text);
        skip_comment(t, "#;`"); /* a fence of ``` comes along when settings are copied from a chat */
    } while (skip_line_end(t));
    for (; t->start < start; t->start++)
        t->line += t->text[t->start] == '\n' || (t->text[t->start] == '\r' && t->text[t->start + 1] != '\n');
}

void ph_toml_open(ph_toml *toml, ph_bytes text) {
    *toml = (ph_toml){.line = 1, .text = ph_memdup(text.data, text.len), .len = text.len};
    toml->at = toml->text;
    skip(toml, BYTE_ORDER_MARK);
}

int ph_toml_next(ph_toml *toml, ph_error *error) {
    forget_statement(toml);
    start_statement(toml);
    const char *first = toml->at;
    toml->kind = PH_TOML_END;
    int status = !*first ? 0 : skip(toml, "[") ? take_heading(toml, error) : take_entry(toml, error);
    bool cut_short = !*toml->at && toml->at != toml->text + toml->len; /* by a NUL, as in UTF-16 */
    if (cut_short || !statement_is_utf8(toml))
        status = ph_fail(error, PH_ERR_BAD_CONFIG, "this is not UTF-8 text. Save the file again as UTF-8.");
    if (status)
        toml->at = first + strcspn(first, "\r\n");
    skip_line_end(toml);
    toml->end = (size_t)(toml->at - toml->text);
    return status;
}

void ph_toml_free(ph_toml *toml) {
    forget_statement(toml);
    free(toml->heading);
    free(toml->text);
}

static bool needs_number(unsigned char c) {
    return (c && c < ' ' && c != '\t') || c == 0x7f;
}

void ph_toml_put_value(ph_buf *out, const char *text) {
    enum { MAX_INTEGER_DIGITS = 18 };
    size_t len = strlen(text);
    bool integer = len && len <= MAX_INTEGER_DIGITS && strspn(text, DIGITS) == len && (*text != '0' || len == 1);
    if (integer || strcmp(text, "true") == 0 || strcmp(text, "false") == 0) {
        ph_buf_printf(out, "%s", text);
        return;
    }
    ph_buf_printf(out, "\"");
    for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
        /* A letter, a colon and any escape but a doubled backslash would be read back as a Windows path. */
        bool fakes_drive = *c == ':' && c == (const unsigned char *)text + 1 && (c[1] == '"' || needs_number(c[1]));
        if (fakes_drive || needs_number(*c))
            ph_buf_printf(out, "\\u%04x", *c);
        else
            ph_buf_printf(out, "%s%c", *c == '"' || *c == '\\' ? "\\" : "", *c);
    }
    ph_buf_printf(out, "\"");
}
