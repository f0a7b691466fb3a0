#include "world/wording.h"

#include "base/text.h"
#include "os/clock.h"

#include <stdio.h>

enum { LABEL_ID_BYTES = 2, MINUTE_S = 60, HOUR_S = 60 * MINUTE_S, DAY_S = 24 * HOUR_S };

char *ph_version_label(char out[PH_LABEL_BYTES], uint64_t number, const ph_hash *id) {
    char digits[2 * LABEL_ID_BYTES + 1];
    snprintf(out, PH_LABEL_BYTES, "%llu-%s", (unsigned long long)number, ph_hex(digits, id, LABEL_ID_BYTES));
    return out;
}

char *ph_time_text(char out[PH_TIME_TEXT_BYTES], uint64_t unix_ms) {
    struct tm local;
    if (!ph_local_time(unix_ms, &local) || !strftime(out, PH_TIME_TEXT_BYTES, "%a %Y-%m-%d %H:%M", &local))
        snprintf(out, PH_TIME_TEXT_BYTES, "an unknown date");
    return out;
}

char *ph_duration_text(char out[PH_TIME_TEXT_BYTES], uint64_t seconds) {
    unsigned s = (unsigned)PH_MIN(seconds, UINT32_MAX);
    if (s < 2 * MINUTE_S)
        snprintf(out, PH_TIME_TEXT_BYTES, "%u s", s);
    else if (s < HOUR_S)
        snprintf(out, PH_TIME_TEXT_BYTES, "%u min", s / MINUTE_S);
    else if (s < 2 * DAY_S)
        snprintf(out, PH_TIME_TEXT_BYTES, "%u h %u min", s / HOUR_S, s % HOUR_S / MINUTE_S);
    else
        snprintf(out, PH_TIME_TEXT_BYTES, "%u days", s / DAY_S);
    return out;
}

char *ph_players_text(char out[PH_PLAYERS_TEXT_BYTES], const ph_players *players, const char *nobody) {
    snprintf(out, PH_PLAYERS_TEXT_BYTES, "%s", players->count ? players->names[0] : nobody);
    for (size_t i = 1; i < players->count; i++) {
        size_t len = strlen(out);
        snprintf(out + len, PH_PLAYERS_TEXT_BYTES - len, "%s%s", i + 1 < players->count ? ", " : " and ",
                 players->names[i]);
    }
    return out;
}

const char *ph_lack_text(ph_lack lack) {
    return lack == PH_LACK_UNSTORED      ? "the last snapshot failed"
           : lack == PH_LACK_GAME_KILLED ? "the game ended before it could save"
           : lack == PH_LACK_GAME_OPEN   ? "the game was still open"
                                         : "its host gave a reason that this Porthole does not know";
}
