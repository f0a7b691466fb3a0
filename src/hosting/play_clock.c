#include "hosting/play_clock.h"

/* A longer gap between looks means that the machine slept, or this process was stopped. */
#define MAX_GAP_MS 5000

ph_play_clock ph_play_clock_start(uint64_t unix_ms, uint64_t now_ms) {
    return (ph_play_clock){.sitting.began_ms = unix_ms, .origin = PH_ORIGIN_IDLE, .started_ms = now_ms};
}

void ph_play_clock_look(ph_play_clock *clock, const ph_play_sample *sample, const char *own_name, uint64_t now_ms) {
    uint64_t gap_ms = PH_MIN(now_ms - PH_MAX(clock->looked_ms, clock->started_ms), MAX_GAP_MS);
    bool is_late = now_ms - clock->started_ms > PH_UNSEEN_PLAY_AFTER_MS;
    clock->looked_ms = now_ms;
    clock->sitting.hosted_s = (uint32_t)((now_ms - clock->started_ms + 999) / 1000);
    clock->present = sample->guests;
    if (sample->local == PH_LOCAL_SOMEBODY)
        ph_players_add(&clock->present, own_name);
    clock->has_players = clock->present.count > 0;
    if (clock->has_players || (sample->local == PH_LOCAL_PERHAPS && is_late)) {
        clock->origin = PH_ORIGIN_PLAYED;
        clock->played_ms += PH_MAX(gap_ms, 1);
        clock->last_played_ms = now_ms;
        clock->sitting.played_s = (uint32_t)((clock->played_ms + 999) / 1000);
        for (size_t i = 0; i < clock->present.count; i++)
            ph_players_add(&clock->sitting.players, clock->present.names[i]);
    } else if (clock->origin == PH_ORIGIN_IDLE && sample->local == PH_LOCAL_NO_GAME) {
        /* Counts for less than any play that was seen, but is never dropped in silence. */
        clock->origin = PH_ORIGIN_BY_HAND;
    }
}

uint32_t ph_play_clock_unsaved_s(const ph_play_clock *clock) {
    return clock->sitting.played_s - clock->saved_s;
}
