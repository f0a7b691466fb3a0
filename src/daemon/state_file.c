#include "daemon/state_file.h"

#include "base/json.h"
#include "base/log.h"
#include "os/file.h"
#include "os/home.h"

#define MAX_FILE_BYTES (4 << 20)

json_t *ph_state_file_read(const char *name, int format) {
    char *path = ph_home_path(PH_HOME_STATE, name);
    ph_buf text = {0};
    json_t *content = ph_file_read(path, MAX_FILE_BYTES, &text, NULL) ? NULL : json_loads((char *)text.data, 0, NULL);
    ph_buf_free(&text);
    free(path);
    if (ph_field_number(content, "format") == format)
        return content;
    json_decref(content);
    return NULL;
}

typedef struct {
    const char *name;
    char *text;
} writing;

static int write_text(void *data, ph_store *store PH_UNUSED, ph_progress *progress PH_UNUSED, ph_error *error) {
    const writing *w = data;
    char *path = ph_home_path(PH_HOME_STATE, w->name);
    int status = ph_file_replace(path, ph_text_bytes(w->text), error);
    if (status)
        ph_log("%s was not written: %s", w->name, error->message);
    free(path);
    return status;
}

static void release(void *data) {
    free(((writing *)data)->text);
}

void ph_state_file_write(ph_worker *worker, const char *name, int format, json_t *content) {
    json_object_set_new(content, "format", json_integer(format));
    writing w = {name, ph_must_have(json_dumps(content, JSON_INDENT(1)))};
    ph_worker_run(worker, &(ph_task){.work = write_text, .release = release}, &w, sizeof w);
    json_decref(content);
}
