#include "games/open_save.h"

#include "games/minecraft_save.h"
#include "games/places.h"
#include "games/saves.h"
#include "io/timer.h"
#include "os/fs.h"
#include "os/fs_path.h"
#include "os/socket_table.h"
#include "tunnel/minecraft.h"

#include <ctype.h>

enum {
    OLD_SAVING_MS = 5000, /* for a game with no lock to finish saving after its port has closed */
    LOOK_EVERY_MS = 500,  /* so that a friend can take over as soon as the game has closed the save */
    OLD_LOCK_BYTES = 8,   /* before 1.16, session.lock holds the time of opening, and is not locked */
};

struct ph_open_save {
    char *folder;
    ph_lan_watch *beacons;
    ph_timer *timer;
    ph_open_state state;
    uint16_t port;
    uint64_t served_ms; /* when the port was last seen open */
    uv_loop_t *loop;
    void (*changed)(void *context);
    void *context;
};

/* Many saves are called "New World". */
static bool was_last_opened_by_old_game(const char *folder) {
    char *own = ph_path_join(folder, "session.lock"), *saves = ph_path_parent(folder);
    ph_texts locks = {0};
    ph_fs_info ours, other;
    bool last = ph_fs_stat(own, &ours) == 0 && ours.size == OLD_LOCK_BYTES;
    if (last)
        ph_places_find(&(ph_texts){(char *[]){"{saves}/*/session.lock", NULL}, 1},
                       (const ph_variable[]){{"saves", saves}, {0}}, &locks);
    for (size_t i = 0; i < locks.count; i++)
        last &= ph_fs_stat(locks.items[i], &other) != 0 || other.modified_ns <= ours.modified_ns;
    ph_texts_free(&locks);
    free(own);
    free(saves);
    return last;
}

/* By ASCII letters and digits, since a level's name and a beacon spell the rest in different ways. */
static bool same_letters(const char *a, const char *b) {
    for (;; a++, b++) {
        while (*a && !isalnum((unsigned char)*a))
            a++;
        while (*b && !isalnum((unsigned char)*b))
            b++;
        if (*a != *b || !*a)
            return *a == *b;
    }
}

/* The game announces "player - name of the level". Some mods let the player write anything there. */
static bool may_announce(const ph_beacon *beacon, const char *folder, bool locked) {
    const char *dash = strstr(beacon->name, " - ");
    if (!dash)
        return locked;
    char *level = ph_minecraft_level_name(folder);
    bool same = level && same_letters(dash, level);
    free(level);
    return same;
}

static bool is_listening(uint16_t port) {
    ph_addr found = ph_socket_table_find(false, port);
    return ph_addr_is_set(&found);
}

/* A beacon is remembered for some seconds after its world has closed, so the port must still be served. */
static uint16_t find_port(const ph_open_save *watch, bool locked) {
    if (watch->port && is_listening(watch->port))
        return watch->port;
    const ph_beacon *beacon;
    for (size_t i = 0; (beacon = ph_lan_watch_world(watch->beacons, i)); i++)
        if ((locked || was_last_opened_by_old_game(watch->folder)) && is_listening(beacon->port) &&
            may_announce(beacon, watch->folder, locked))
            return beacon->port;
    return 0;
}

static void look(void *context) {
    ph_open_save *watch = context;
    bool locked = ph_game_save_is_open(watch->folder);
    uint16_t port = find_port(watch, locked);
    uint64_t now_ms = uv_now(watch->loop);
    /* The game closes its port first, and then saves. */
    if (port)
        watch->served_ms = now_ms;
    else if (locked ||
             (watch->port && now_ms - watch->served_ms < OLD_SAVING_MS && was_last_opened_by_old_game(watch->folder)))
        port = watch->port;
    if (watch->port && port != watch->port) /* a new port is a new sitting, so this one ends first */
        port = 0;
    ph_open_state state = port ? PH_OPEN_TO_LAN : locked ? PH_OPEN_ALONE : PH_OPEN_NOT;
    bool changed = state != watch->state;
    watch->state = state;
    watch->port = port;
    if (changed)
        watch->changed(watch->context);
}

static void on_beacon(void *context, const ph_beacon *world PH_UNUSED, bool is_open PH_UNUSED) {
    look(context);
}

ph_open_save *ph_open_save_new(uv_loop_t *loop, const char *folder, void (*changed)(void *context), void *context) {
    ph_open_save *watch = ph_alloc(sizeof *watch);
    *watch = (ph_open_save){.loop = loop,
                            .folder = ph_strdup(folder),
                            .timer = ph_timer_new(loop, look, watch),
                            .state = ph_game_save_is_open(folder) ? PH_OPEN_ALONE : PH_OPEN_NOT,
                            .changed = changed,
                            .context = context};
    watch->beacons = ph_lan_watch_new(loop, on_beacon, watch);
    ph_timer_every(watch->timer, LOOK_EVERY_MS);
    return watch;
}

void ph_open_save_close(ph_open_save *watch) {
    if (!watch)
        return;
    ph_lan_watch_close(watch->beacons);
    ph_timer_close(watch->timer);
    free(watch->folder);
    free(watch);
}

ph_open_state ph_open_save_state(const ph_open_save *watch) {
    return watch->state;
}

uint16_t ph_open_save_port(const ph_open_save *watch) {
    return watch->port;
}
