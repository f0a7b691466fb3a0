/* Tells a member of the lines that are set aside: an open fork once in every session, a settled one once for good. */
#pragma once

#include "base/event.h"
#include "world/head.h"

#include <uv.h>

typedef struct ph_fork_watch ph_fork_watch;

/* What the pointers lead to must outlive it. */
typedef struct {
    ph_hash world;
    const uint8_t *own_key;
    const ph_events *events;
    void (*changed)(void *context); /* from the loop */
    void *context;
} ph_fork_watch_config;

ph_fork_watch *ph_fork_watch_new(uv_loop_t *loop, const ph_fork_watch_config *config);
/* NULL is fine. */
void ph_fork_watch_close(ph_fork_watch *watch);
/* The store may have changed. */
void ph_fork_watch_refresh(ph_fork_watch *watch);

/* The newest version at the last look, against which the forks were found; NULL if there is none. */
const ph_head *ph_fork_watch_newest(const ph_fork_watch *watch);
bool ph_fork_watch_has_open(const ph_fork_watch *watch);
/* That version's line is the one that goes on: tells what has not been told. */
void ph_fork_watch_tell(ph_fork_watch *watch);
/* Appends a condition for each open fork that has been told. */
void ph_fork_watch_describe(const ph_fork_watch *watch, json_t *conditions);
