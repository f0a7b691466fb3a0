#include "nodera/world_pass.h"

static void step(void *context) {
    ph_world_pass *pass = context;
    if (!pass->is_under_way) {
        pass->is_under_way = true;
        pass->callbacks->begin(pass->context);
    } else if (pass->waiting.len) {
        pass->waiting.len -= sizeof pass->current;
        memcpy(&pass->current, pass->waiting.data + pass->waiting.len, sizeof pass->current);
        pass->callbacks->visit(pass->context);
    } else {
        pass->is_under_way = false;
        pass->current = (ph_hash){0};
        ph_timer_after(pass->timer, pass->pause_ms);
    }
}

void ph_world_pass_open(ph_world_pass *pass, uv_loop_t *loop, uint64_t soon_ms,
                        const ph_world_pass_callbacks *callbacks, void *context) {
    *pass = (ph_world_pass){
        .timer = ph_timer_new(loop, step, pass), .soon_ms = soon_ms, .callbacks = callbacks, .context = context};
    ph_timer_after(pass->timer, soon_ms);
}

void ph_world_pass_close(ph_world_pass *pass) {
    ph_timer_close(pass->timer);
    ph_lookup_close(pass->lookup);
    ph_buf_free(&pass->waiting);
}

void ph_world_pass_add(ph_world_pass *pass, const uint8_t world[PH_HASH_BYTES]) {
    ph_buf_put(&pass->waiting, world, PH_HASH_BYTES);
}

void ph_world_pass_go_on(ph_world_pass *pass) {
    ph_timer_after(pass->timer, 0);
}

void ph_world_pass_hurry(ph_world_pass *pass) {
    if (pass->is_under_way)
        pass->pause_ms = pass->soon_ms;
    else
        ph_timer_after(pass->timer, pass->soon_ms);
}
