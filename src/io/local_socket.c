/* A process is listed by a file, PID-RANDOM, on which it holds a lock. Only while that is held is its socket trusted,
 * since on Windows anybody may take the name of a dead process's pipe. */
#include "io/local_socket.h"

#include "base/json.h"
#include "base/text.h"
#include "io/json_pipe.h"
#include "io/timer.h"
#include "os/file.h"
#include "os/file_lock.h"
#include "os/fs.h"
#include "os/fs_path.h"
#include "os/home.h"
#include "os/pipe_name.h"

#include <sodium.h>

#define SOCKET_SUFFIX ".socket"
/* An asker sends its request as soon as it has connected. */
#define REQUEST_MS 5000
enum { RANDOM_BYTES = 8, BACKLOG = 128 };

struct ph_local_socket {
    uv_pipe_t listener;
    ph_pipe_name name;
    ph_file_lock *lock;
    char *path;
    ph_local_handler *handle; /* NULL once it is closed */
    void *context;
    size_t users; /* the listener, and each visitor */
};

static void release(ph_local_socket *local) {
    if (--local->users)
        return;
    free(local->path);
    free(local);
}

typedef struct {
    ph_local_socket *local;
    ph_json_pipe *pipe; /* NULL once the asker has gone */
    ph_timer *deadline; /* NULL once it has asked */
    ph_events events;
} visitor;

static void dismiss(void *context) {
    visitor *v = context;
    ph_json_pipe_close(v->pipe);
    ph_timer_close(v->deadline);
    release(v->local);
    free(v);
}

static void send_event(void *context, json_t *event) {
    const visitor *v = context;
    if (v->pipe)
        ph_json_pipe_send(v->pipe, event);
}

static void send_end(void *context, json_t *result, const ph_error *error) {
    visitor *v = context;
    if (error)
        ph_emit_error(&v->events, error);
    else
        ph_emit(&v->events, "done", json_pack("{sO*}", "result", result), NULL);
    dismiss(v);
}

static void on_request(void *context, json_t *request) {
    visitor *v = context;
    if (!v->deadline) { /* the work goes on without it */
        ph_json_pipe_close(v->pipe);
        v->pipe = NULL;
    } else if (!request || !v->local->handle) {
        dismiss(v);
    } else {
        ph_timer_close(v->deadline);
        v->deadline = NULL;
        v->local->handle(v->local->context, request, (ph_completion){send_end, v, &v->events});
    }
}

static void on_visitor(uv_stream_t *listener, int status) {
    if (status)
        return;
    visitor *v = ph_alloc(sizeof *v);
    *v = (visitor){listener->data, ph_json_pipe_accept(listener, on_request, v),
                   ph_timer_new(listener->loop, dismiss, v), (ph_events){send_event, v}};
    v->local->users++;
    ph_timer_after(v->deadline, REQUEST_MS);
}

static int open_name(ph_pipe_name *name, const char *listed_path) {
    char *path = ph_format("%s" SOCKET_SUFFIX, listed_path);
    int cause = ph_pipe_name_open(name, path);
    free(path);
    return cause;
}

/* An asker removes a file that is not locked, so this one has another name until it is. */
static int list_self(ph_local_socket *local) {
    char *draft = ph_format("%s.new", local->path);
    int cause = ph_file_lock_open(&local->lock, draft, true);
    if (cause || (cause = ph_file_lock_take(local->lock, 0, true)) || (cause = ph_fs_rename(draft, local->path)))
        ph_fs_remove(draft);
    free(draft);
    return cause;
}

int ph_local_socket_open(uv_loop_t *loop, ph_local_handler *handle, void *context, ph_local_socket **opened,
                         ph_error *error) {
    uint8_t random[RANDOM_BYTES];
    char hex[2 * RANDOM_BYTES + 1], *folder = ph_home_path(PH_HOME_STATE, "running");
    int status = ph_folder_make(folder, error);
    if (status) {
        free(folder);
        return status;
    }
    randombytes_buf(random, sizeof random);
    ph_local_socket *local = ph_alloc(sizeof *local);
    *local = (ph_local_socket){.handle = handle, .context = context, .users = 1};
    local->path = ph_format("%s/%d-%s", folder, (int)uv_os_getpid(), ph_hex(hex, random, sizeof random));
    uv_pipe_init(loop, &local->listener, 0);
    local->listener.data = local;
    int cause = open_name(&local->name, local->path);
    if (cause || (cause = uv_pipe_bind(&local->listener, local->name.text)) ||
        (cause = uv_listen((uv_stream_t *)&local->listener, BACKLOG, on_visitor)) || (cause = list_self(local))) {
        status = ph_fs_fail(error, cause, "make a socket in", folder);
        ph_local_socket_close(local);
    } else {
        *opened = local;
    }
    free(folder);
    return status;
}

static void on_listener_closed(uv_handle_t *handle) {
    release(handle->data);
}

void ph_local_socket_close(ph_local_socket *local) {
    if (!local)
        return;
    local->handle = NULL;
    ph_file_lock_close(local->lock);
    ph_fs_remove(local->path);
    uv_close((uv_handle_t *)&local->listener, on_listener_closed); /* which removes a Unix socket, by its name */
    ph_pipe_name_close(&local->name);
}

/* Clears away what a killed process has left. */
static bool is_alive(const char *path) {
    ph_file_lock *lock = NULL;
    int cause = ph_file_lock_open(&lock, path, false);
    if (!cause)
        cause = ph_file_lock_take(lock, 0, false);
    ph_file_lock_close(lock);
    if (cause)
        return cause == UV_EAGAIN;
    char *socket_path = ph_format("%s" SOCKET_SUFFIX, path);
    ph_fs_remove(socket_path);
    ph_fs_remove(path);
    free(socket_path);
    return false;
}

/* {"PID": path} of the other processes. */
static json_t *list_others(void) {
    char *folder = ph_home_path(PH_HOME_STATE, "running");
    json_t *others = json_object();
    ph_fs_listing listing;
    ph_fs_list(folder, &listing);
    for (size_t i = 0; i < listing.count; i++) {
        char *name = listing.names[i], *path = ph_path_join(folder, name), *end;
        if (strtol(name, &end, 10) != uv_os_getpid() && *end == '-' && !strchr(name, '.') && is_alive(path))
            json_object_setn_new(others, name, (size_t)(end - name), json_string_nocheck(path));
        free(path);
    }
    ph_fs_listing_free(&listing);
    free(folder);
    return others;
}

struct ph_local_call {
    ph_json_pipe *pipe; /* NULL if there was nobody to ask */
    ph_timer *deadline;
    ph_completion completion;
    int pid;
};

static void end_call(ph_local_call *call, json_t *result, const ph_error *error) {
    ph_json_pipe_close(call->pipe);
    ph_timer_close(call->deadline);
    ph_complete(&call->completion, json_incref(result), error);
    free(call);
}

static void on_reply(void *context, json_t *event) {
    ph_local_call *call = context;
    const ph_events *events = call->completion.events;
    ph_error error;
    if (!*ph_field_text(event, "event")) {
        ph_error_set(&error, PH_ERR_CLOSED, "Porthole (process %d) ended before it had answered.", call->pid);
        end_call(call, NULL, &error);
    } else if (ph_field_is(event, "event", "done")) {
        end_call(call, json_object_get(event, "result"), NULL);
    } else if (ph_field_is(event, "event", "error")) {
        ph_error_set(&error, ph_error_code(ph_field_text(event, "reason")), "%s", ph_field_text(event, "message"));
        ph_error_set_cause(&error, ph_field_text(event, "cause"));
        end_call(call, NULL, &error);
    } else {
        ph_timer_at(call->deadline, PH_NEVER);
        if (events)
            events->receive(events->context, event);
    }
}

static void on_deadline(void *context) {
    ph_local_call *call = context;
    ph_error error;
    ph_error_set(&error, call->pipe ? PH_ERR_TIMED_OUT : PH_ERR_CLOSED, "Porthole (process %d) %s.", call->pid,
                 call->pipe ? "does not answer" : "has ended");
    end_call(call, NULL, &error);
}

static ph_local_call *ask(uv_loop_t *loop, int pid, const char *path, json_t *request, uint64_t patience_ms,
                          ph_completion completion) {
    ph_local_call *call = ph_alloc(sizeof *call);
    *call = (ph_local_call){.deadline = ph_timer_new(loop, on_deadline, call), .completion = completion, .pid = pid};
    if (path) {
        ph_pipe_name name;
        if (open_name(&name, path) == 0)
            call->pipe = ph_json_pipe_connect(loop, name.text, json_incref(request), on_reply, call);
        ph_pipe_name_close(&name);
    }
    uv_update_time(loop); /* a command may have waited for its user since the loop last ran */
    if (!call->pipe || patience_ms != PH_NEVER)
        ph_timer_after(call->deadline, call->pipe ? patience_ms : 0);
    return call;
}

ph_local_call *ph_local_ask(uv_loop_t *loop, int pid, json_t *request, uint64_t patience_ms, ph_completion completion) {
    char *key = ph_format("%d", pid);
    json_t *others = list_others();
    ph_local_call *call =
        ask(loop, pid, json_string_value(json_object_get(others, key)), request, patience_ms, completion);
    json_decref(others);
    json_decref(request);
    free(key);
    return call;
}

void ph_local_call_cancel(ph_local_call *call) {
    static const ph_error cancelled = {.code = PH_ERR_CANCELLED,
                                       .message = "Stopped waiting. What was asked for goes on."};
    end_call(call, NULL, &cancelled);
}

typedef struct {
    json_t *results;
    size_t waiting;
    ph_completion completion;
} survey;

typedef struct {
    survey *all;
    int pid;
    char *path;
} question;

static void count_answer(survey *all) {
    if (--all->waiting)
        return;
    ph_complete(&all->completion, all->results, NULL);
    free(all);
}

static void on_answer(void *context, json_t *result, const ph_error *error) {
    question *q = context;
    json_t *row = json_is_object(result)       ? json_incref(result)
                  : error && is_alive(q->path) ? json_pack("{sb}", "silent", true)
                                               : NULL;
    if (row) {
        json_object_set_new(row, "pid", json_integer(q->pid));
        json_array_append_new(q->all->results, row);
    }
    count_answer(q->all);
    free(q->path);
    free(q);
}

void ph_local_ask_all(uv_loop_t *loop, json_t *request, uint64_t patience_ms, ph_completion completion) {
    survey *all = ph_alloc(sizeof *all);
    *all = (survey){json_array(), 1, completion};
    json_t *others = list_others(), *path;
    const char *pid;
    json_object_foreach (others, pid, path) {
        question *q = ph_alloc(sizeof *q);
        *q = (question){all, (int)strtol(pid, NULL, 10), ph_strdup(json_string_value(path))};
        all->waiting++;
        ask(loop, q->pid, q->path, request, patience_ms, (ph_completion){on_answer, q, NULL});
    }
    json_decref(others);
    json_decref(request);
    count_answer(all);
}
