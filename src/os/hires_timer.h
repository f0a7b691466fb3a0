/* A timer fine enough to pace packets, which libuv's milliseconds are not. It may ring early, never late. */
#pragma once

#include <stdint.h>
#include <uv.h>

typedef struct ph_alarm ph_alarm;

/* NULL if the process has no descriptor left. */
ph_alarm *ph_alarm_new(uv_loop_t *loop, void (*ring)(void *context), void *context);
/* Rings at `due_ns` on uv_hrtime's clock, or before. */
void ph_alarm_by(ph_alarm *alarm, uint64_t due_ns);
/* Rings before the loop next waits, once however often this is called. */
void ph_alarm_soon(ph_alarm *alarm);
/* It never rings after this. Safe from its own callback. */
void ph_alarm_close(ph_alarm *alarm);
