#include "server/metrics.h"

#include <inttypes.h>

void ph_metrics_family(ph_buf *out, const char *name, const char *type, const char *help) {
    ph_buf_printf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

void ph_metrics_sample(ph_buf *out, const char *name, const char *label, const char *label_value, uint64_t value) {
    ph_buf_printf(out, "%s{%s=\"%s\"} %" PRIu64 "\n", name, label, label_value, value);
}

static void put_single(ph_buf *out, const char *name, const char *type, const char *help, uint64_t value) {
    ph_metrics_family(out, name, type, help);
    ph_buf_printf(out, "%s %" PRIu64 "\n", name, value);
}

void ph_metrics_counter(ph_buf *out, const char *name, const char *help, uint64_t value) {
    put_single(out, name, "counter", help, value);
}

void ph_metrics_gauge(ph_buf *out, const char *name, const char *help, uint64_t value) {
    put_single(out, name, "gauge", help, value);
}
