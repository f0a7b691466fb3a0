#include "session/connect_hint.h"

#include "base/text.h"

void ph_connect_hint_set(ph_connect_hint *hint, const char *game, const ph_addr *address) {
    ph_game_name_copy(hint->game, ph_text_bytes(game));
    hint->address = *address;
    if (ph_addr_is_wildcard(address)) /* after a takeover the player has to connect again */
        hint->told = (ph_addr){0};
}

void ph_connect_hint_tell(ph_connect_hint *hint, const ph_plan *plan, const ph_events *events) {
    const ph_recipe *recipe = plan ? plan->recipe : NULL;
    const ph_addr *address = &hint->address;
    if (plan && !recipe)
        ph_game_catalog_find(&plan->catalog, hint->game, &recipe, NULL);
    char ip[PH_ADDR_TEXT_BYTES] = "127.0.0.1";
    if (!recipe || !recipe->connect || ph_addr_port(address) == ph_addr_port(&hint->told))
        return;
    if (!ph_addr_is_wildcard(address))
        ph_addr_ip_text(ip, address);
    hint->told = *address;
    char *text = ph_recipe_connect_text(recipe, ip, ph_addr_port(address));
    ph_emit_notice(events, "how_to_connect", "%s", text);
    free(text);
}
