#include "os/unix/process_list.h"

#include "os/fs.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { TEXT_BYTES = 4096, THREADS_FIELD = 20 };

/* Empty if the process has gone. */
static char *PH_PRINTF(2, 3) read_start(char text[TEXT_BYTES], const char *format, ...) {
    va_list args;
    va_start(args, format);
    vsnprintf(text, TEXT_BYTES, format, args);
    va_end(args);
    int fd = open(text, O_RDONLY | O_CLOEXEC);
    ssize_t len = fd < 0 ? 0 : read(fd, text, TEXT_BYTES - 1);
    text[PH_MAX(len, 0)] = 0;
    if (fd >= 0)
        close(fd);
    return text;
}

/* A stat file is "pid (name) state parent group session ...", and the name may hold anything. */
static char *state_in(char *stat) {
    char *name_end = strrchr(stat, ')');
    return name_end && name_end[1] && name_end[2] ? name_end + 2 : NULL;
}

static bool describe(const char *id, ph_process_entry *entry) {
    char text[TEXT_BYTES], *state = state_in(read_start(text, "/proc/%s/stat", id));
    if (!state)
        return false;
    long long fields[THREADS_FIELD + 1];
    char *at = state + 1;
    for (int i = 4; i <= THREADS_FIELD; i++)
        fields[i] = strtoll(at, &at, 10);
    *entry = (ph_process_entry){(pid_t)strtol(id, NULL, 10), (pid_t)fields[4], (pid_t)fields[5], (pid_t)fields[6], ""};
    const char *name = text + strcspn(text, "(") + 1;
    snprintf(entry->name, sizeof entry->name, "%.*s", (int)(state - 2 - name), name);
    return !strchr("ZX", *state) || fields[THREADS_FIELD] > 1; /* the first thread may end before the others */
}

void ph_process_list(ph_buf *entries) {
    ph_fs_listing all;
    ph_process_entry entry;
    ph_fs_list("/proc", &all);
    for (size_t i = 0; i < all.count; i++)
        if (strchr("123456789", *all.names[i]) && describe(all.names[i], &entry))
            ph_buf_put(entries, &entry, sizeof entry);
    ph_fs_listing_free(&all);
}

static bool is_thread_still(const char *folder, const char *thread) {
    char text[TEXT_BYTES], *state = state_in(read_start(text, "%s/%s/stat", folder, thread));
    if (!state || strchr("TtZX", *state))
        return true;
    /* A parent in vfork cannot stop while its child is stopped, and writes nothing meanwhile. */
    read_start(text, "%s/%s/wchan", folder, thread);
    return strstr(text, "kernel_clone") || strstr(text, "fork");
}

bool ph_process_is_still(pid_t id) {
    char folder[32];
    ph_fs_listing threads;
    bool is_still = true;
    snprintf(folder, sizeof folder, "/proc/%d/task", id);
    ph_fs_list(folder, &threads);
    for (size_t i = 0; is_still && i < threads.count; i++)
        is_still = is_thread_still(folder, threads.names[i]);
    ph_fs_listing_free(&threads);
    return is_still;
}

bool ph_process_handles(pid_t id, int signal_number) {
    static const char *const masks[] = {"\nSigBlk:", "\nSigIgn:", "\nSigCgt:"};
    char text[TEXT_BYTES];
    read_start(text, "/proc/%d/status", id);
    for (size_t i = 0; i < PH_COUNT(masks); i++) {
        const char *line = strstr(text, masks[i]);
        if (!line || (strtoull(line + strlen(masks[i]), NULL, 16) >> (signal_number - 1) & 1))
            return true;
    }
    return false;
}

void ph_process_become_parent(const char *name) {
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    prctl(PR_SET_NAME, name);
}

char *ph_process_own_program(void) {
    return ph_strdup("/proc/self/exe"); /* which outlasts an upgrade */
}
