/* A timer whose memory is its own, so that its owner can be freed at once. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <uv.h>

#define PH_NEVER UINT64_MAX

typedef struct ph_timer ph_timer;

ph_timer *ph_timer_new(uv_loop_t *loop, void (*fire)(void *context), void *context);
/* Each replaces what was set before. `due_ms` is on uv_now's clock; PH_NEVER stops the timer. */
void ph_timer_at(ph_timer *timer, uint64_t due_ms);
void ph_timer_after(ph_timer *timer, uint64_t delay_ms);
void ph_timer_every(ph_timer *timer, uint64_t period_ms);
bool ph_timer_is_set(const ph_timer *timer);
/* It never fires after this. Safe from its own callback; NULL is fine. */
void ph_timer_close(ph_timer *timer);
