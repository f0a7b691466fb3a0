/* A tracker's directory of services, with the scores that peers' reports give them. */
#pragma once

#include "server/service/bindings.h"
#include "server/service/settings.h"

/* A record is listed for no longer than this, whatever it says. */
#define PH_SERVICE_MAX_LIFE_MS 3600000
#define PH_SERVICES_PER_ADDRESS 8
#define PH_SERVICE_MAX_RECORD_BYTES 8192

typedef struct {
    const ph_service_settings *settings;
    const ph_journal *journal;
    ph_bindings bindings;
    ph_map services;
} ph_directory;

ph_directory ph_directory_make(const ph_service_settings *settings, const ph_journal *journal);
void ph_directory_free(ph_directory *directory);
void ph_directory_restore(ph_directory *directory, ph_bytes value, uint64_t now_ms);
void ph_directory_prune(ph_directory *directory, uint64_t now_ms);

/* Both return the reason for refusing, or NULL. */
const char *ph_directory_announce(ph_directory *directory, const ph_service_announce *announce, const ph_addr *from,
                                  uint64_t now_ms);
const char *ph_directory_report(ph_directory *directory, const ph_score_report *report, const ph_addr *from,
                                uint64_t now_ms);
/* The best first, less `except`, which may be NULL. It points into the directory and the arena. */
ph_directory_entry_list ph_directory_page(const ph_directory *directory, const ph_directory_query *query,
                                          const ph_node_id *except, uint64_t now_ms, ph_arena *arena);
size_t ph_directory_draining(const ph_directory *directory, uint16_t kind);
