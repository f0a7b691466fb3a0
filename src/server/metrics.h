/* Prometheus's text format. Names and labels are the program's own, never a peer's. */
#pragma once

#include "base/bytes.h"

/* One sample each, with its HELP and TYPE lines. */
void ph_metrics_counter(ph_buf *out, const char *name, const char *help, uint64_t value);
void ph_metrics_gauge(ph_buf *out, const char *name, const char *help, uint64_t value);

/* For several samples of one name: the family, then each sample. `type` is "counter" or "gauge". */
void ph_metrics_family(ph_buf *out, const char *name, const char *type, const char *help);
void ph_metrics_sample(ph_buf *out, const char *name, const char *label, const char *label_value, uint64_t value);
