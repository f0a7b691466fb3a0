/* Versions, times and people as a player reads them. No I/O. Each returns `out`. */
#pragma once

#include "world/head.h"

/* "41-9f3c". Two lines can each have a version 41, so the number never stands alone. */
#define PH_LABEL_BYTES 26
char *ph_version_label(char out[PH_LABEL_BYTES], uint64_t number, const ph_hash *id);
#define PH_HEAD_LABEL(head) ph_version_label((char[PH_LABEL_BYTES]){0}, (head)->number, &(head)->id)

/* "Tue 2026-03-10 21:05", in local time. */
#define PH_TIME_TEXT_BYTES 32
char *ph_time_text(char out[PH_TIME_TEXT_BYTES], uint64_t unix_ms);
/* "40 s", "12 min", "2 h 5 min", "3 days" */
char *ph_duration_text(char out[PH_TIME_TEXT_BYTES], uint64_t seconds);

/* "Ana, Ben and Cy", or `nobody`. */
#define PH_PLAYERS_TEXT_BYTES (PH_MAX_NAMED_PLAYERS * (PH_PLAYER_NAME_BYTES + 5))
char *ph_players_text(char out[PH_PLAYERS_TEXT_BYTES], const ph_players *players, const char *nobody);

/* Ends the sentence "The last version may lack play: ...". */
const char *ph_lack_text(ph_lack lack);
