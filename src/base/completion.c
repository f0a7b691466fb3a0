#include "base/completion.h"

void ph_complete(ph_completion *completion, json_t *result, const ph_error *error) {
    ph_completion was = *completion;
    *completion = (ph_completion){0};
    if (was.done)
        was.done(was.context, error ? NULL : result, error);
    json_decref(result);
}

void ph_completion_abandon(ph_completion *completion) {
    static const ph_error closed = {.code = PH_ERR_CLOSED, .message = "Porthole stopped before that was done."};
    ph_complete(completion, NULL, &closed);
}
