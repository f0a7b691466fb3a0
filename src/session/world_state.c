#include "session/world_state.h"

#include "os/clock.h"
#include "world/report.h"
#include "world/wording.h"

static json_t *fetch_json(const ph_download *download) {
    if (!download)
        return json_null();
    ph_download_progress progress = ph_download_describe(download);
    ph_buf bitmap = {0};
    ph_download_bitmap(download, &bitmap);
    json_t *fetch =
        json_pack("{sI sI so}", "bytes", (json_int_t)progress.bytes, "held_bytes", (json_int_t)progress.held_bytes,
                  "map", ph_piece_map_json(ph_buf_bytes(&bitmap), progress.pieces));
    ph_buf_free(&bitmap);
    return fetch;
}

static json_t *newest_json(const ph_head *newest) {
    if (!newest)
        return json_pack("{si sn sn sn}", "number", 0, "version", "label", "age_s");
    uint64_t now_ms = ph_unix_ms();
    return json_pack("{sI so ss sI}", "number", (json_int_t)newest->number, "version",
                     ph_json_hex(&newest->id, PH_HASH_BYTES), "label", PH_HEAD_LABEL(newest), "age_s",
                     (json_int_t)((now_ms - PH_MIN(newest->created_ms, now_ms)) / 1000));
}

json_t *ph_world_state_json(const ph_world *world, const char *folder, const ph_sync_state *copy,
                            const ph_machine *machine, const ph_room_view *room) {
    json_t *holders = json_array(), *held_by = json_array(), *heirs = json_array();
    ph_tip newest = ph_tip_of(copy->newest);
    PH_EACH_MEMBER (member, room) {
        const ph_tip *tip = &member->status.tip;
        if (tip->number)
            json_array_append_new(holders, json_pack("{so ss sI}", "node", ph_json_hex(&member->id, sizeof member->id),
                                                     "name", member->name, "number", (json_int_t)tip->number));
        if (tip->number && ph_tip_equal(tip, &newest) && !ph_same_user(&member->id, &machine->config.id))
            json_array_append_new(held_by, json_string(member->name));
        if (!member->status.claim && ph_takeover_is_candidate(&machine->takeover, member))
            json_array_append_new(heirs, json_string(member->name));
    }
    json_t *fields =
        json_pack("{so so so so so so so}", "world", ph_json_hex(&world->id, PH_HASH_BYTES), "name",
                  ph_json_text(world->name), "folder", folder ? ph_json_text(folder) : json_null(), "fetching",
                  fetch_json(copy->download), "holders", holders, "held_by", held_by, "heirs", heirs);
    json_object_update_new(fields, newest_json(copy->newest));
    return fields;
}
