/* A store and a place for saves, for one test at a time. Paths are from that place. */
#pragma once

#include "world/restore.h"

extern ph_store *saves_store;
extern ph_keypair saves_key;

/* For cmocka. The second also takes away injected faults. */
int saves_set_up(void **state);
int saves_tear_down(void **state);
#define SAVES_TEST(name) cmocka_unit_test_setup_teardown(name, saves_set_up, saves_tear_down)

/* Valid for the next few calls. */
const char *saves_path(const char *path);
void saves_write(const char *path, const char *text);
/* Every name and content in a folder but for the marker, as "a=1 b/ b/c=2 ". Valid until the next call. */
const char *saves_describe(const char *folder);

ph_snapshot saves_snapshot(const char *path);
/* As somebody's own choice, replacing what is there. `restored` and `error` may be NULL. */
int saves_restore(const ph_head *head, const char *folder, ph_restored *restored, ph_error *error);
/* Stores a version with these names, each holding its own name, as a peer could have made it. */
ph_head saves_version_with(const char *const *names);
