#include "config/config_file.h"

#include "base/text.h"
#include "config/toml.h"
#include "os/file.h"
#include "os/fs.h"

#include <jansson.h>

enum { MAX_FILE_BYTES = 1 << 20 };

int ph_config_text_read(const char *name, ph_bytes text, ph_config_statement_fn *statement, void *context,
                        ph_error *error) {
    json_t *keys_seen = json_object();
    ph_error cause;
    ph_toml toml;
    ph_toml_open(&toml, text);
    int status = 0;
    while (!status && !(status = ph_toml_next(&toml, &cause)) && toml.kind != PH_TOML_END) {
        if (toml.kind != PH_TOML_ENTRY)
            continue;
        if (json_object_get(keys_seen, toml.key))
            status =
                ph_fail(&cause, PH_ERR_BAD_CONFIG, "%s is set a second time. Remove one of the two lines.", toml.key);
        else
            status = statement(context, &toml, &cause);
        json_object_set_new(keys_seen, toml.key, json_null());
    }
    if (status)
        status = ph_fail(error, status == PH_ERR_TOO_NEW ? PH_ERR_TOO_NEW : PH_ERR_BAD_CONFIG, "%s, line %d: %s", name,
                         toml.line, cause.message);
    ph_toml_free(&toml);
    json_decref(keys_seen);
    return status;
}

typedef struct {
    ph_config_entry_fn *entry;
    void *context;
} entry_reader;

static int join_items(void *context, const ph_toml *toml, ph_error *error) {
    const entry_reader *reader = context;
    ph_buf value = {0};
    ph_buf_printf(&value, "%s", "");
    for (size_t i = 0; i < toml->item_count; i++)
        ph_buf_printf(&value, "%s%s", i ? "," : "", toml->items[i]);
    int status = reader->entry(reader->context, toml->key, (const char *)value.data, error);
    ph_buf_free(&value);
    return status;
}

static int read_text(const char *path, ph_buf *text, ph_error *error) {
    int status = ph_file_read(path, MAX_FILE_BYTES, text, error);
    if (!status && strlen((const char *)text->data) != text->len)
        return ph_fail(error, PH_ERR_BAD_CONFIG, "%s is not UTF-8 text. Save it again as UTF-8.", path);
    return status;
}

int ph_config_file_read(const char *path, ph_config_entry_fn *entry, void *context, ph_error *error) {
    ph_buf text = {0};
    int status = read_text(path, &text, error);
    if (!status)
        status = ph_config_text_read(path, ph_buf_bytes(&text), join_items, &(entry_reader){entry, context}, error);
    ph_buf_free(&text);
    return status;
}

static void put_entry(ph_buf *out, const char *key, const char *value, const char *line_end) {
    ph_buf_printf(out, "%s = ", key);
    ph_toml_put_value(out, value);
    ph_buf_printf(out, "%s", line_end);
}

/* Faulty lines are kept, unless they set the key. A new key goes above the first heading, or it would be part of it. */
static void rewrite(ph_bytes text, const char *key, const char *value, ph_buf *out) {
    ph_toml toml;
    ph_toml_open(&toml, text);
    const char *line_end = strstr(toml.text, "\r\n") ? "\r\n" : "\n";
    size_t copied = 0;
    for (ph_toml_next(&toml, NULL); toml.kind != PH_TOML_END; ph_toml_next(&toml, NULL)) {
        bool replaced = toml.key && strcmp(toml.key, key) == 0;
        if (!replaced && toml.kind != PH_TOML_HEADING)
            continue;
        ph_buf_put(out, toml.text + copied, toml.start - copied);
        copied = replaced ? toml.end : toml.start;
        if (value)
            put_entry(out, key, value, line_end);
        value = NULL;
    }
    ph_buf_put(out, toml.text + copied, text.len - copied);
    if (copied < text.len && !strchr("\r\n", toml.text[text.len - 1]))
        ph_buf_printf(out, "%s", line_end);
    if (value)
        put_entry(out, key, value, line_end);
    ph_toml_free(&toml);
}

int ph_config_file_set(const char *path, const char *key, const char *value, ph_error *error) {
    if (value && (strpbrk(value, "\r\n") || !ph_utf8_valid(ph_text_bytes(value))))
        return ph_fail(error, PH_ERR_USAGE, "The value of %s must be one line of UTF-8 text.", key);
    ph_buf old = {0}, changed = {0};
    int status = read_text(path, &old, error);
    if (!status || status == PH_ERR_NOT_FOUND) {
        char *target;
        ph_fs_real_path(path, &target); /* a link into someone's dotfiles stays a link */
        rewrite(ph_buf_bytes(&old), key, value, &changed);
        status = ph_file_replace(target ? target : path, ph_buf_bytes(&changed), error);
        free(target);
    }
    ph_buf_free(&old);
    ph_buf_free(&changed);
    return status;
}
