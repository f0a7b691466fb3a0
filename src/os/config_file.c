#include "os/config_file.h"

#include "base/text.h"
#include "os/file.h"

#include <ctype.h>
#include <ini.h>

enum { MAX_FILE_BYTES = 1 << 20, MAX_LINE_BYTES = 1 << 16 };

typedef struct {
    ph_config_entry_fn *entry;
    void *context;
    ph_error failure;
} reading;

/* Appends one quoted or bare value and returns what follows it; NULL if a quote is never closed. */
static const char *take_value(const char *text, bool in_array, ph_buf *out) {
    char quote = *text;
    if (quote != '"' && quote != '\'') {
        size_t len = strcspn(text, in_array ? ",]#" : "#"), kept = len;
        while (kept && isspace((unsigned char)text[kept - 1]))
            kept--;
        ph_buf_put(out, text, kept);
        return text + len;
    }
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
    for (; *key; key++)
        *key = (char)(*key == '-' ? '_' : tolower((unsigned char)*key));
}

static int on_line(void *context, const char *section, const char *name, const char *text) {
    reading *r = context;
    if (r->failure.code)
        return 0;
    char *key = *section ? ph_format("%s.%s", section, name) : ph_strdup(name);
    normalise_key(key);
    ph_buf value = {0};
    if (unquote(text, &value))
        r->failure.code = r->entry(r->context, key, (const char *)value.data, &r->failure);
    else
        ph_error_set(&r->failure, PH_ERR_BAD_CONFIG, "check the quotes around the value of %s.", key);
    ph_buf_free(&value);
    free(key);
    return !r->failure.code;
}

static int read_text(const char *path, ph_buf *text, ph_error *error) {
    int status = ph_file_read(path, MAX_FILE_BYTES, text, error);
    if (!status && strlen((const char *)text->data) != text->len)
        return ph_fail(error, PH_ERR_BAD_CONFIG, "%s is not UTF-8 text. Save it again as UTF-8.", path);
    return status;
}

int ph_config_file_read(const char *path, ph_config_entry_fn *entry, void *context, ph_error *error) {
    ini_allow_multiline = ini_allow_inline_comments = false;
    ini_max_line = MAX_LINE_BYTES;
    reading r = {.entry = entry, .context = context};
    ph_buf text = {0};
    int status = read_text(path, &text, error);
    int line = status ? 0 : ini_parse_string((const char *)text.data, on_line, &r);
    ph_buf_free(&text);
    if (!line)
        return status;
    return ph_fail(error, PH_ERR_BAD_CONFIG, "%s, line %d: %s", path, line,
                   r.failure.code ? r.failure.message : "write each setting as key = \"value\".");
}

static bool sets_key(const char *line, const char *key) {
    char *name = ph_memdup(line, strcspn(line, "=:"));
    normalise_key(name);
    bool same = strcmp(ph_text_trim(strncmp(name, "\xef\xbb\xbf", 3) == 0 ? name + 3 : name), key) == 0;
    free(name);
    return same;
}

static void put_entry(ph_buf *out, const char *key, const char *value) {
    uint64_t number;
    bool bare = ph_text_number(value, INT64_MAX, &number) || strcmp(value, "true") == 0 || strcmp(value, "false") == 0;
    ph_buf_printf(out, "%s = %s", key, bare ? "" : "\"");
    for (; *value; value++)
        ph_buf_printf(out, "%s%c", *value == '"' || *value == '\\' ? "\\" : "", *value);
    ph_buf_printf(out, "%s\n", bare ? "" : "\"");
}

int ph_config_file_set(const char *path, const char *key, const char *value, ph_error *error) {
    if (value && strpbrk(value, "\r\n"))
        return ph_fail(error, PH_ERR_USAGE, "The value of %s must be one line.", key);
    ph_buf old = {0}, changed = {0};
    int status = read_text(path, &old, error);
    if (status && status != PH_ERR_NOT_FOUND)
        goto done;
    for (char *rest = (char *)old.data, *line; (line = strsep(&rest, "\n")) && (rest || *line);) {
        bool replaced = sets_key(line, key);
        if (value && (replaced || *line == '[')) { /* after a table's heading it would belong to that table */
            put_entry(&changed, key, value);
            value = NULL;
        }
        if (!replaced)
            ph_buf_printf(&changed, "%s\n", line);
    }
    if (value)
        put_entry(&changed, key, value);
    status = ph_file_replace(path, ph_buf_bytes(&changed), error);
done:
    ph_buf_free(&old);
    ph_buf_free(&changed);
    return status;
}
