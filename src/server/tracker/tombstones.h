/* The worlds that their owners have deleted. */
#pragma once

#include "server/service/roster.h"
#include "wire/objects.h"

typedef struct {
    ph_map by_world;
    ph_roster *roster;
} ph_graves;

ph_graves ph_graves_make(ph_roster *roster);
void ph_graves_free(ph_graves *graves);
void ph_graves_restore(ph_graves *graves, ph_bytes notice, uint64_t now_ms);
void ph_graves_sweep(ph_graves *graves, uint64_t now_ms);

/* The canonical Deletion of a deleted world, or nothing. */
ph_bytes ph_graves_notice(const ph_graves *graves, ph_bytes world);
/* Carries out a decree whose signatures hold. False if it is not from the key that hosts the world here, or that
 * deleted it. One for a world that is unknown here is taken, and changes nothing. */
bool ph_graves_decree(ph_graves *graves, ph_fate fate, const ph_decree *decree, ph_bytes notice, uint64_t now_ms);
