#include "daemon/request.h"

void ph_request_finish(ph_request *request, json_t *result, const ph_error *error) {
    LIST_REMOVE(request, entry);
    ph_worker_close(request->worker);
    ph_complete(&request->completion, result, error);
    ph_args_free(&request->args);
    free(request);
}

static void on_done(void *context, json_t *result, const ph_error *error) {
    ph_request_finish(context, json_incref(result), error);
}

ph_completion ph_request_completion(ph_request *request) {
    return (ph_completion){on_done, request, request->events};
}

ph_worker *ph_request_worker(ph_request *request) {
    if (!request->worker)
        request->worker = ph_worker_new(request->loop, NULL);
    return request->worker;
}

void ph_requests_cancel(ph_requests *requests) {
    for (ph_request *request = LIST_FIRST(requests), *next; request; request = next) {
        next = LIST_NEXT(request, entry);
        if (request->progress)
            request->progress->cancelled = true;
        if (request->cancel)
            request->cancel(request);
    }
}
