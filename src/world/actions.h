/* What the `world` commands and the dashboard do with the store. An action runs on a worker, and then emits its events.
 */
#pragma once

#include "base/completion.h"
#include "world/restore.h"
#include "world/worker.h"

typedef enum {
    PH_ACTION_SNAPSHOT, /* `folder`: event `snapshot`, and `fork` */
    PH_ACTION_RESTORE,  /* `world`, `folder` and perhaps `version` and `replace`: `restored` */
    PH_ACTION_LIST,     /* a `world` for each, or only for `world` if that is given */
    PH_ACTION_LOG,      /* `world`: a `version` for each, newest first */
    PH_ACTION_VERIFY,   /* `world`: `verified`, and PH_ERR_DAMAGED if it is */
    PH_ACTION_FORGET,   /* `world`: `forgotten` */
    PH_ACTION_PEOPLE,   /* `world`: a `person` for each */
    PH_ACTION_GRANT,    /* `world`, `who` and `role`: `granted` */
} ph_action_kind;

typedef struct {
    ph_action_kind kind;
    const char *world, *version; /* as people type them; see world/lookup.h */
    const char *folder, *who;
    const char *const *excludes; /* as in ph_snapshot_options */
    uint8_t role;                /* PH_GRANT_* */
    bool replace;                /* see ph_restore_options.replace_as */
    uint64_t history_bytes;      /* the budget for old versions */
    ph_restore_fn *restore;      /* in place of ph_restore, or NULL */
    /* More fields for a `world` event, of which `folder` and `invite` are shown too. May be NULL. */
    json_t *(*describe_more)(ph_store *store, const ph_hash *world);
} ph_action;

/* Copies the action and its strings. The result, with which it can be cancelled, is valid until it completes. */
ph_progress *ph_action_start(ph_worker *worker, const ph_action *action, ph_completion completion);
