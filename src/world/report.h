/* Worlds and versions as events, the same for commands, rooms and the dashboard. No I/O. */
#pragma once

#include "base/event.h"
#include "world/forks.h"
#include "world/restore.h"

/* Enough of a version's id for people to type. Returns `out`. */
#define PH_SHORT_ID_BYTES 9
char *ph_short_id(char out[PH_SHORT_ID_BYTES], const ph_hash *id);

/* {world, version, number, label, bytes}: what every event about a version has. */
json_t *ph_head_json(const ph_head *head);

/* Which pieces are held, as up to 256 digits that each stand for a stretch of them: 0 for none, 9 for all. */
json_t *ph_piece_map_json(ph_bytes bitmap, size_t pieces);

/* A notice, if there is news. */
void ph_report_claim(const ph_events *events, const ph_claim_news *news);
/* A notice, if `later` has lost most of `earlier` and nobody chose that. */
void ph_report_loss(const ph_events *events, const ph_world *world, const ph_head *earlier, const ph_head *later);
/* `snapshot`, with notices of what was unusual. */
void ph_report_snapshot(const ph_events *events, const ph_snapshot *snapshot);
/* `restored`, after `snapshot` if the folder held unsaved play. */
void ph_report_restored(const ph_events *events, const ph_restored *restored, const char *folder);
/* The fields of the `fork` event, its `message` among them. */
json_t *ph_fork_json(const ph_fork *fork);
void ph_report_fork(const ph_events *events, const ph_fork *fork);
/* `used`. `chosen` is the version that was asked for, and `made` what ph_lineage_choose made of it. */
void ph_report_used(const ph_events *events, const ph_world *world, const ph_head *chosen, const ph_head *made);
json_t *ph_players_json(const ph_players *players);
void ph_report_synced(const ph_events *events, const ph_world *world, const ph_head *head, uint64_t fetched_bytes);
