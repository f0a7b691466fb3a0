#include "world/report.h"

#include "base/text.h"
#include "world/thinning.h"
#include "world/wording.h"

char *ph_short_id(char out[PH_SHORT_ID_BYTES], const ph_hash *id) {
    return ph_hex(out, id, PH_SHORT_ID_BYTES / 2);
}

json_t *ph_head_json(const ph_head *head) {
    return json_pack("{so so sI ss sI}", "world", ph_json_hex(&head->world, PH_HASH_BYTES), "version",
                     ph_json_hex(&head->id, PH_HASH_BYTES), "number", (json_int_t)head->number, "label",
                     PH_HEAD_LABEL(head), "bytes", (json_int_t)head->bytes);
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

void ph_report_claim(const ph_events *events, const ph_claim_news *news) {
    switch (news->kind) {
    case PH_CLAIM_AS_EXPECTED:
        break;
    case PH_CLAIM_MARKER_REWRITTEN:
        ph_emit_notice(events, "marker_rewritten",
                       "The file that says which world %s is was missing or damaged. It is still %s, and that file has "
                       "been written again.",
                       news->path, news->world);
        break;
    case PH_CLAIM_COPY:
        ph_emit_notice(events, "copied_folder",
                       "%s is a copy of %s, so it is now a world of its own, with its own history and invite. %s is "
                       "not affected.",
                       news->path, news->original, news->world);
        break;
    case PH_CLAIM_STARTED_AFRESH:
        ph_emit_notice(events, "new_world",
                       "%s used to hold %s and is now empty, so a new world starts there. The old one is still kept.",
                       news->path, news->world);
        break;
    case PH_CLAIM_BACKUP:
        ph_emit_notice(events, "backup_found", "An earlier state of %s has been put back in %s.", news->world,
                       news->path);
        break;
    }
}

void ph_report_loss(const ph_events *events, const ph_world *world, const ph_head *earlier, const ph_head *later) {
    char before[PH_SIZE_TEXT_BYTES], now[PH_SIZE_TEXT_BYTES];
    if (later->play.origin == PH_ORIGIN_CHOSEN || !ph_head_lost_most(earlier, later))
        return;
    ph_emit(events, "notice", head_with(earlier, ph_json_reason("world_shrank", "")),
            "%s has lost most of its content: version %s has %u file%s (%s), where %s had %u (%s). That one is kept "
            "for %d days.",
            world->name, PH_HEAD_LABEL(later), later->files, later->files == 1 ? "" : "s",
            ph_size_text(now, later->bytes), PH_HEAD_LABEL(earlier), earlier->files,
            ph_size_text(before, earlier->bytes), PH_KEEP_DAYS);
}

void ph_report_snapshot(const ph_events *events, const ph_snapshot *snapshot) {
    const ph_head *head = &snapshot->head;
    char size[PH_SIZE_TEXT_BYTES], added[PH_SIZE_TEXT_BYTES];
    ph_report_claim(events, &snapshot->news);
    if (snapshot->skipped)
        ph_emit_notice(events, "skipped",
                       "Left out %s%s: a version holds only files and folders, and follows no link that is dead, or "
                       "that leads back into the save or to Porthole's own files.",
                       snapshot->first_skipped, snapshot->skipped > 1 ? " and others like it" : "");
    if (snapshot->created && *snapshot->first_linked)
        ph_emit_notice(events, "linked_folder",
                       "%s is a link to a folder elsewhere. What is in it is stored, and shared, as part of the save.",
                       snapshot->first_linked);
    ph_report_loss(events, &snapshot->world, &snapshot->parent, head);
    json_t *fields = head_with(head, json_pack("{so sI sI sI}", "name", ph_json_text(snapshot->world.name), "new_bytes",
                                               (json_int_t)snapshot->new_bytes, "files", (json_int_t)head->files,
                                               "paused_ms", (json_int_t)snapshot->paused_ms));
    if (snapshot->created)
        ph_emit(events, "snapshot", fields, "Saved version %s of %s (%s, %s new).", PH_HEAD_LABEL(head),
                snapshot->world.name, ph_size_text(size, head->bytes), ph_size_text(added, snapshot->new_bytes));
    else
        ph_emit(events, "snapshot", fields, "Nothing has changed since version %s of %s.", PH_HEAD_LABEL(head),
                snapshot->world.name);
}

void ph_report_restored(const ph_events *events, const ph_restored *restored, const char *folder) {
    char size[PH_SIZE_TEXT_BYTES];
    if (restored->before.created)
        ph_report_snapshot(events, &restored->before);
    else
        ph_report_claim(events, &restored->before.news);
    if (restored->substitutes)
        ph_emit_notice(events, "names_substituted",
                       "This disk cannot hold the name \"%s\"%s. Such files are here under other names, where the game "
                       "will not find them, and get their own back in the next version.",
                       restored->first_substituted, restored->substitutes > 1 ? " and others like it" : "");
    json_t *fields = head_with(&restored->head, json_pack("{so so}", "name", ph_json_text(restored->world.name), "path",
                                                          ph_json_text(folder)));
    ph_emit(events, "restored", fields, "%s now holds version %s of %s (%s).", folder, PH_HEAD_LABEL(&restored->head),
            restored->world.name, ph_size_text(size, restored->head.bytes));
    if (restored->was_current)
        ph_emit_notice(events, "folder_replaced",
                       "Your terminal is still in the old folder. To see the new one: cd \"$PWD\"");
}

json_t *ph_players_json(const ph_players *players) {
    json_t *names = json_array();
    for (size_t i = 0; i < players->count; i++)
        json_array_append_new(names, ph_json_text(players->names[i]));
    return names;
}

/* "2 h 5 min of play by Ana and Ben (Tue 2026-03-10 19:00 to Tue 2026-03-10 21:05)" */
static void put_line(ph_buf *text, const ph_line *line) {
    char length[PH_TIME_TEXT_BYTES], from[PH_TIME_TEXT_BYTES], to[PH_TIME_TEXT_BYTES], people[PH_PLAYERS_TEXT_BYTES];
    if (!line->to_ms) {
        ph_buf_printf(text, "no play");
        return;
    }
    if (line->played_s)
        ph_buf_printf(text, "%s of play%s", ph_duration_text(length, line->played_s),
                      line->by_hand ? ", and changes made with Porthole off," : "");
    else
        ph_buf_printf(text, "%s", line->by_hand ? "changes made with Porthole off" : "changes");
    if (line->people.count)
        ph_buf_printf(text, " by %s", ph_players_text(people, &line->people, ""));
    bool is_moment = strcmp(ph_time_text(from, line->from_ms), ph_time_text(to, line->to_ms)) == 0;
    ph_buf_printf(text, " (%s%s%s)", from, is_moment ? "" : " to ", is_moment ? "" : to);
}

static json_t *line_json(const ph_line *line) {
    return json_pack("{sI sI sI so sb}", "played_s", (json_int_t)line->played_s, "from_ms", (json_int_t)line->from_ms,
                     "to_ms", (json_int_t)line->to_ms, "players", ph_players_json(&line->people), "by_hand",
                     line->by_hand);
}

json_t *ph_fork_json(const ph_fork *fork) {
    ph_buf text = {0};
    const char *decider = fork->decision.play.author;
    if (fork->decision.number)
        ph_buf_printf(&text, "%s switched the world to another version.", *decider ? decider : "Somebody");
    else
        ph_buf_printf(&text, "This world went on in two places.");
    ph_buf_printf(&text, "\n  Set aside, and kept as version %s: ", PH_HEAD_LABEL(&fork->tip));
    put_line(&text, &fork->aside);
    if (!fork->decision.number) {
        ph_buf_printf(&text, "\n  Going on: ");
        put_line(&text, &fork->kept);
    }
    json_t *fields =
        head_with(&fork->tip, json_pack("{sb so so so}", "decided", fork->state == PH_FORK_SETTLED, "set_aside",
                                        line_json(&fork->aside), "going_on", line_json(&fork->kept), "message",
                                        ph_json_text((char *)text.data)));
    ph_buf_free(&text);
    return fields;
}

void ph_report_fork(const ph_events *events, const ph_fork *fork) {
    ph_emit(events, "fork", ph_fork_json(fork), NULL);
}

void ph_report_used(const ph_events *events, const ph_world *world, const ph_head *chosen, const ph_head *made) {
    json_t *fields = head_with(made, json_pack("{so so}", "name", ph_json_text(world->name), "chosen",
                                               ph_json_hex(&chosen->id, PH_HASH_BYTES)));
    if (ph_hash_equal(&chosen->id, &made->id))
        ph_emit(events, "used", fields, "Version %s is already the newest of %s.", PH_HEAD_LABEL(made), world->name);
    else if (!ph_hash_is_set(&made->restores))
        ph_emit(events, "used", fields, "%s goes on as it is. What was set aside is still kept.", world->name);
    else
        ph_emit(events, "used", fields, "%s is now as it was in version %s. That is the newest version, %s.",
                world->name, PH_HEAD_LABEL(chosen), PH_HEAD_LABEL(made));
}

void ph_report_synced(const ph_events *events, const ph_world *world, const ph_head *head, uint64_t fetched_bytes) {
    char size[PH_SIZE_TEXT_BYTES];
    json_t *fields = head_with(
        head, json_pack("{so sI}", "name", ph_json_text(world->name), "fetched_bytes", (json_int_t)fetched_bytes));
    ph_emit(events, "synced", fields, "You now hold version %s of %s (%s fetched).", PH_HEAD_LABEL(head), world->name,
            ph_size_text(size, fetched_bytes));
}
