#include "world/play.h"

#include "base/text.h"

void ph_players_add(ph_players *players, const char *name) {
    char clean[PH_PLAYER_NAME_BYTES];
    ph_text_clean(clean, sizeof clean, ph_text_bytes(name));
    for (size_t i = 0; i < players->count; i++)
        if (strcmp(players->names[i], clean) == 0)
            return;
    if (*clean && players->count < PH_MAX_NAMED_PLAYERS)
        memcpy(players->names[players->count++], clean, sizeof clean);
}
