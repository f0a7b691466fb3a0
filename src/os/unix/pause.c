#include "os/pause.h"

#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#define PAUSE_TRIES 1000
#define PAUSE_STEP_US 2000

enum { TEXT_BYTES = 128 };

/* Empty if the thread has gone. */
static char *read_start(char text[TEXT_BYTES], const char *thread, const char *file) {
    snprintf(text, TEXT_BYTES, "%s/%s", thread, file);
    FILE *stream = fopen(text, "re");
    text[stream ? fread(text, 1, TEXT_BYTES - 1, stream) : 0] = 0;
    if (stream)
        fclose(stream);
    return text;
}

static bool is_running_thread(const char *thread, int group PH_UNUSED) {
    char text[TEXT_BYTES];
    /* It is "pid (name) state ...", and the name may hold anything. */
    const char *name_end = strrchr(read_start(text, thread, "stat"), ')');
    if (!name_end || !name_end[1] || strchr("TtZX", name_end[2]))
        return false;
    /* A parent in vfork cannot stop while its child is stopped, and writes nothing meanwhile. */
    read_start(text, thread, "wchan");
    return !strstr(text, "kernel_clone") && !strstr(text, "fork");
}

static bool any_matches(const char *pattern, bool (*test)(const char *path, int group), int group) {
    glob_t paths = {0};
    bool found = false;
    if (glob(pattern, GLOB_NOSORT, NULL, &paths) == 0)
        for (size_t i = 0; !found && i < paths.gl_pathc; i++)
            found = test(paths.gl_pathv[i], group);
    globfree(&paths);
    return found;
}

static bool is_running_member(const char *path, int group) {
    if (getpgid((pid_t)strtol(path + strlen("/proc/"), NULL, 10)) != group)
        return false;
    char threads[64];
    snprintf(threads, sizeof threads, "%s/task/*", path);
    return any_matches(threads, is_running_thread, group);
}

bool ph_group_pause(int group) {
    /* The signal only asks: a thread in the middle of a write finishes it first. */
    for (int tries = 0; tries < PAUSE_TRIES && kill(-group, SIGSTOP) == 0; tries++) {
        if (!any_matches("/proc/[0-9]*", is_running_member, group))
            return true;
        usleep(PAUSE_STEP_US);
    }
    ph_group_resume(group);
    return false;
}

void ph_group_resume(int group) {
    kill(-group, SIGCONT);
}
