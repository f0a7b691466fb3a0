#include "world/report.h"

#include "base/text.h"

char *ph_short_id(char out[PH_SHORT_ID_BYTES], const ph_hash *id) {
    return ph_hex(out, id, PH_SHORT_ID_BYTES / 2);
}

json_t *ph_head_json(const ph_head *head) {
    return json_pack("{so so sI sI}", "world", ph_json_hex(&head->world, PH_HASH_BYTES), "version",
                     ph_json_hex(&head->id, PH_HASH_BYTES), "number", (json_int_t)head->number, "bytes",
                     (json_int_t)head->bytes);
}

json_t *ph_piece_map_json(ph_bytes bitmap, size_t pieces) {
    char map[256];
    size_t cells = PH_MIN(pieces, sizeof map);
    for (size_t cell = 0; cell < cells; cell++) {
        size_t first = cell * pieces / cells, end = (cell + 1) * pieces / cells, held = 0;
        for (size_t i = first; i < PH_MIN(end, 8 * bitmap.len); i++)
            held += bitmap.data[i / 8] >> i % 8 & 1;
        map[cell] = (char)('0' + 9 * held / PH_MAX(end - first, 1));
    }
    return json_stringn(map, cells);
}

static json_t *head_with(const ph_head *head, json_t *more) {
    json_t *fields = ph_head_json(head);
    json_object_update_new(fields, more);
    return fields;
}

void ph_report_snapshot(const ph_events *events, const ph_snapshot *snapshot) {
    const ph_head *head = &snapshot->head;
    char size[PH_SIZE_TEXT_BYTES], added[PH_SIZE_TEXT_BYTES];
    if (snapshot->skipped)
        ph_emit_notice(events, "skipped",
                       "Left out %s%s: a version holds only files and folders, and does not follow a link to a folder.",
                       snapshot->first_skipped, snapshot->skipped > 1 ? " and others like it" : "");
    json_t *fields = head_with(head, json_pack("{so sI sI sI}", "name", ph_json_text(snapshot->world.name), "new_bytes",
                                               (json_int_t)snapshot->new_bytes, "files", (json_int_t)head->files,
                                               "paused_ms", (json_int_t)snapshot->paused_ms));
    if (snapshot->created)
        ph_emit(events, "snapshot", fields, "Saved version %llu of %s (%s, %s new).", (unsigned long long)head->number,
                snapshot->world.name, ph_size_text(size, head->bytes), ph_size_text(added, snapshot->new_bytes));
    else
        ph_emit(events, "snapshot", fields, "Nothing has changed since version %llu of %s.",
                (unsigned long long)head->number, snapshot->world.name);
}

void ph_report_restored(const ph_events *events, const ph_restored *restored, const char *folder) {
    char size[PH_SIZE_TEXT_BYTES];
    if (restored->before.created)
        ph_report_snapshot(events, &restored->before);
    if (restored->written && restored->before.skipped)
        ph_emit_notice(events, "old_folder_kept",
                       "The old folder held %s, which no version can. It is now beside the new one, as %s.",
                       restored->before.first_skipped, restored->kept_as);
    json_t *fields = head_with(&restored->head, json_pack("{so so}", "name", ph_json_text(restored->world.name), "path",
                                                          ph_json_text(folder)));
    ph_emit(events, "restored", fields, "%s now holds version %llu of %s (%s).", folder,
            (unsigned long long)restored->head.number, restored->world.name, ph_size_text(size, restored->head.bytes));
    if (restored->was_current)
        ph_emit_notice(events, "folder_replaced",
                       "Your terminal is still in the old folder. To see the new one: cd \"$PWD\"");
    if (restored->single_player)
        ph_emit_notice(events, "single_player_save",
                       "This is a Minecraft single-player save: opened in the game's client, it gives you the first "
                       "host's inventory and position. A dedicated server gives everyone their own.");
}

void ph_report_fork(const ph_events *events, const ph_head *set_aside) {
    char world[PH_SHORT_ID_BYTES], version[PH_SHORT_ID_BYTES];
    ph_emit(
        events, "fork", ph_head_json(set_aside),
        "This world was played on in two places. Version %llu of the other line is set aside, and kept. To get it:\n"
        "    porthole world restore %s NEW-FOLDER --version %s",
        (unsigned long long)set_aside->number, ph_short_id(world, &set_aside->world),
        ph_short_id(version, &set_aside->id));
}

void ph_report_synced(const ph_events *events, const ph_world *world, const ph_head *head, uint64_t fetched_bytes) {
    char size[PH_SIZE_TEXT_BYTES];
    json_t *fields = head_with(
        head, json_pack("{so sI}", "name", ph_json_text(world->name), "fetched_bytes", (json_int_t)fetched_bytes));
    ph_emit(events, "synced", fields, "You now hold version %llu of %s (%s fetched).", (unsigned long long)head->number,
            world->name, ph_size_text(size, fetched_bytes));
}
