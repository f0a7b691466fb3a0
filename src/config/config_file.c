#include "config/config_file.h"

#include "base/text.h"
#include "os/file.h"

#include <ctype.h>
#include <ini.h>
#include <jansson.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define DIGITS "0123456789"

enum { MAX_FILE_BYTES = 1 << 20 };

typedef struct {
    ph_config_entry_fn *entry;
    void *context;
    json_t *keys_seen;
    ph_error failure;
} reading;

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

/* A '#' starts a comment only after a space, so that a password without quotes is not cut short. */
static const char *take_bare(const char *text, bool in_array, ph_buf *out) {
    size_t len = 0;
    while (text[len] && !(in_array && strchr(",]", text[len])) &&
           !(text[len] == '#' && (!len || isspace((unsigned char)text[len - 1]))))
        len++;
    size_t kept = len;
    while (kept && isspace((unsigned char)text[kept - 1]))
        kept--;
    bool grouped_number = isdigit((unsigned char)*text) && strspn(text, DIGITS "_") == kept; /* 10_000 */
    for (size_t i = 0; i < kept; i++)
        ph_buf_put(out, text + i, !grouped_number || text[i] != '_');
    return text + len;
}

/* Appends one quoted or bare value and returns what follows it; NULL if its quotes are wrong. */
static const char *take_value(const char *text, bool in_array, ph_buf *out) {
    if (starts_with(text, "“") || starts_with(text, "”") || starts_with(text, "„") || starts_with(text, "‘"))
        return NULL;
    char quote = *text;
    if (quote != '"' && quote != '\'')
        return take_bare(text, in_array, out);
    for (text++; *text != quote; text++) {
        if (!*text)
            return NULL;
        text += quote == '"' && *text == '\\' && (text[1] == '"' || text[1] == '\\');
        ph_buf_put(out, text, 1);
    }
    return text + 1;
}

static bool unquote(const char *text, ph_buf *out) {
    if (*text != '[' || !strchr("\"' ]", text[1])) { /* a bare [::1]:80 is no array */
        text = take_value(text, false, out);
    } else {
        for (text++; text && (text += strspn(text, " \t,"), *text && *text != ']' && *text != '#');) {
            if (out->len)
                ph_buf_put(out, ",", 1);
            text = take_value(text, true, out);
        }
        text = text && *text == ']' ? text + 1 : NULL;
    }
    ph_buf_put(out, "", 1);
    return text && strchr("#", text[strspn(text, " \t")]);
}

static void normalise_key(char *key) {
    char *out = key;
    for (const char *c = key; *c; c++)
        if (*c != '"' && *c != '\'')
            *out++ = (char)(*c == '-' ? '_' : tolower((unsigned char)*c));
    *out = 0;
}

static int take_entry(reading *r, const char *key, const char *text, ph_buf *value) {
    if (!ph_utf8_valid(ph_text_bytes(key)) || !ph_utf8_valid(ph_text_bytes(text)))
        return ph_fail(&r->failure, PH_ERR_BAD_CONFIG, "this is not UTF-8 text. Save the file again as UTF-8.");
    if (json_object_get(r->keys_seen, key))
        return ph_fail(&r->failure, PH_ERR_BAD_CONFIG, "%s is set a second time. Remove one of the two lines.", key);
    if (!unquote(text, value))
        return ph_fail(&r->failure, PH_ERR_BAD_CONFIG,
                       "check the quotes around the value of %s: they must be straight, and close on this line.", key);
    json_object_set_new(r->keys_seen, key, json_null());
    return r->entry(r->context, key, (const char *)value->data, &r->failure);
}

static int on_line(void *context, const char *section, const char *name, const char *text) {
    reading *r = context;
    char *key = *section ? ph_format("%s.%s", section, name) : ph_strdup(name);
    normalise_key(key);
    ph_buf value = {0};
    r->failure.code = take_entry(r, key, text, &value);
    ph_buf_free(&value);
    free(key);
    return !r->failure.code;
}

static int read_text(const char *path, ph_buf *text, ph_error *error) {
    int status = ph_file_read(path, MAX_FILE_BYTES, text, error);
    if (status)
        return status;
    if (strlen((const char *)text->data) != text->len)
        return ph_fail(error, PH_ERR_BAD_CONFIG, "%s is not UTF-8 text. Save it again as UTF-8.", path);
    for (size_t i = 0; i < text->len; i++)
        if (text->data[i] == '\r' && text->data[i + 1] != '\n')
            text->data[i] = '\n';
    return 0;
}

int ph_config_file_read(const char *path, ph_config_entry_fn *entry, void *context, ph_error *error) {
    ini_allow_multiline = ini_allow_inline_comments = ini_use_stack = false;
    ini_stop_on_first_error = ini_allow_realloc = true;
    ini_max_line = MAX_FILE_BYTES + 3; /* inih would take the rest of a longer line for a new one */
    reading r = {.entry = entry, .context = context, .keys_seen = json_object()};
    ph_buf text = {0};
    int status = read_text(path, &text, error);
    int line = status ? 0 : ini_parse_string((const char *)text.data, on_line, &r);
    ph_buf_free(&text);
    json_decref(r.keys_seen);
    if (!line)
        return status;
    return ph_fail(error, r.failure.code == PH_ERR_TOO_NEW ? PH_ERR_TOO_NEW : PH_ERR_BAD_CONFIG, "%s, line %d: %s",
                   path, line, r.failure.code ? r.failure.message : "write each setting as key = \"value\".");
}

static bool sets_key(const char *line, const char *key) {
    char *name = ph_memdup(line, strcspn(line, "=:"));
    normalise_key(name);
    bool same = strcmp(ph_text_trim(name), key) == 0;
    free(name);
    return same;
}

static void put_entry(ph_buf *out, const char *key, const char *value, const char *line_end) {
    enum { MAX_INTEGER_DIGITS = 18 };
    size_t len = strlen(value);
    bool integer = len && len <= MAX_INTEGER_DIGITS && strspn(value, DIGITS) == len && (*value != '0' || len == 1);
    const char *quote = integer || strcmp(value, "true") == 0 || strcmp(value, "false") == 0 ? "" : "\"";
    ph_buf_printf(out, "%s = %s", key, quote);
    for (; *value; value++)
        ph_buf_printf(out, "%s%c", *value == '"' || *value == '\\' ? "\\" : "", *value);
    ph_buf_printf(out, "%s%s", quote, line_end);
}

static void rewrite(char *text, const char *key, const char *value, ph_buf *out) {
    const char *line_end = strstr(text, "\r\n") ? "\r\n" : "\n";
    if (starts_with(text, BYTE_ORDER_MARK)) {
        ph_buf_printf(out, BYTE_ORDER_MARK);
        text += out->len;
    }
    bool in_table = false; /* below a heading, a key belongs to that table */
    for (char *line; (line = strsep(&text, "\n")) && (text || *line);) {
        in_table |= line[strspn(line, " \t")] == '[';
        bool replaced = !in_table && sets_key(line, key);
        if (value && (replaced || in_table)) {
            put_entry(out, key, value, line_end);
            value = NULL;
        }
        if (!replaced)
            ph_buf_printf(out, "%s%s", line, text ? "\n" : line_end);
    }
    if (value)
        put_entry(out, key, value, line_end);
}

int ph_config_file_set(const char *path, const char *key, const char *value, ph_error *error) {
    if (value && (strpbrk(value, "\r\n") || !ph_utf8_valid(ph_text_bytes(value))))
        return ph_fail(error, PH_ERR_USAGE, "The value of %s must be one line of UTF-8 text.", key);
    ph_buf old = {0}, changed = {0};
    int status = read_text(path, &old, error);
    if (!status || status == PH_ERR_NOT_FOUND) {
        char *target = realpath(path, NULL), nothing[] = ""; /* a link into someone's dotfiles stays a link */
        rewrite(status ? nothing : (char *)old.data, key, value, &changed);
        status = ph_file_replace(target ? target : path, ph_buf_bytes(&changed), error);
        free(target);
    }
    ph_buf_free(&old);
    ph_buf_free(&changed);
    return status;
}
