#include "base/error.h"

#include <stdio.h>

void ph_error_set(ph_error *error, int code, const char *format, ...) {
    if (!error)
        return;
    ph_error filled = {.code = code}; /* apart from *error, whose message may be an argument */
    va_list args;
    va_start(args, format);
    vsnprintf(filled.message, sizeof filled.message, format, args);
    va_end(args);
    *error = filled;
}

void ph_error_set_cause(ph_error *error, const char *cause) {
    if (error)
        snprintf(error->cause, sizeof error->cause, "%s", cause);
}

const char *ph_error_reason(int code) {
#define REASON(name, reason) reason,
    static const char *const reasons[] = {PH_ERRORS(REASON)};
    size_t index = (size_t)(code - PH_ERR_FAILED);
    return reasons[index < PH_COUNT(reasons) ? index : 0];
}

int ph_error_code(const char *reason) {
#define PH_ERROR_MATCH(name, text)                                                                                     \
    if (strcmp(reason, text) == 0)                                                                                     \
        return PH_ERR_##name;
    PH_ERRORS(PH_ERROR_MATCH)
#undef PH_ERROR_MATCH
    return PH_ERR_FAILED;
}
