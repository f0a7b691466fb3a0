/* A timer fine enough to pace packets, which libuv's milliseconds are not. It may ring early, never late. */
#pragma once

#include <stdint.h>
#include <uv.h>

typedef struct ph_hires_timer ph_hires_timer;

/* NULL if the process has no descriptor left. */
ph_hires_timer *ph_hires_timer_new(uv_loop_t *loop, void (*ring)(void *context), void *context);
/* Rings at `due_ns` on uv_hrtime's clock, or before. */
void ph_hires_timer_by(ph_hires_timer *timer, uint64_t due_ns);
/* Rings before the loop next waits, once however often this is called. */
void ph_hires_timer_soon(ph_hires_timer *timer);
/* It never rings after this. Safe from its own callback. */
void ph_hires_timer_close(ph_hires_timer *timer);
