#include "io/local_socket.h"

#include "base/text.h"
#include "io/listener.h"
#include "os/file.h"
#include "os/home.h"

#include <dirent.h>
#include <errno.h>
#include <sodium.h>
#include <stdio.h>
#include <sys/un.h>
#include <unistd.h>

enum { NAME_BYTES = 8 };

struct ph_local_socket {
    ph_listener *listener;
    DIR *folder;
    char name[2 * NAME_BYTES + 1];
    json_t *(*describe)(void *context);
    void *context;
};

static DIR *open_folder(bool make) {
    char *path = ph_home_path(PH_HOME_STATE, "running");
    DIR *folder = make && ph_folder_make(path, NULL) ? NULL : opendir(path);
    free(path);
    return folder;
}

/* Through the descriptor, since a socket's path may have only about a hundred bytes. */
static struct sockaddr_un address_in(DIR *folder, const char *name) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/%.64s", dirfd(folder), name);
    return address;
}

static void on_visitor(void *context, int fd, const ph_addr *peer PH_UNUSED) {
    const ph_local_socket *local = context;
    json_t *state = local->describe(local->context);
    char *text = json_dumps(state, JSON_COMPACT);
    ph_fd_write(fd, text, strlen(text));
    free(text);
    json_decref(state);
    close(fd);
}

/* A visitor removes a socket that refuses it, so this one has a hidden name until it listens. */
static int open_socket(DIR *folder, const char *name) {
    char hidden[2 * NAME_BYTES + 2];
    snprintf(hidden, sizeof hidden, ".%s", name);
    struct sockaddr_un address = address_in(folder, hidden);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 || !(bind(fd, (struct sockaddr *)&address, sizeof address) || listen(fd, SOMAXCONN) ||
                    renameat(dirfd(folder), hidden, dirfd(folder), name)))
        return fd;
    unlinkat(dirfd(folder), hidden, 0);
    close(fd);
    return -1;
}

ph_local_socket *ph_local_socket_open(uv_loop_t *loop, json_t *(*describe)(void *context), void *context) {
    DIR *folder = open_folder(true);
    if (!folder)
        return NULL;
    uint8_t name[NAME_BYTES];
    randombytes_buf(name, sizeof name);
    ph_local_socket *local = ph_alloc(sizeof *local);
    *local = (ph_local_socket){.folder = folder, .describe = describe, .context = context};
    int fd = open_socket(folder, ph_hex(local->name, name, sizeof name));
    if (fd < 0) {
        ph_local_socket_close(local);
        return NULL;
    }
    local->listener = ph_listener_adopt(loop, fd, on_visitor, local);
    return local;
}

void ph_local_socket_close(ph_local_socket *local) {
    if (!local)
        return;
    unlinkat(dirfd(local->folder), local->name, 0);
    ph_listener_close(local->listener);
    closedir(local->folder);
    free(local);
}

static json_t *visit(DIR *folder, const char *name) {
    struct sockaddr_un address = address_in(folder, name);
    struct timeval patience = {.tv_sec = 1};
    json_t *state = NULL;
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    if (connect(fd, (struct sockaddr *)&address, sizeof address) == 0)
        state = json_loadfd(fd, 0, NULL);
    else if (errno == ECONNREFUSED) /* its process was killed */
        unlinkat(dirfd(folder), name, 0);
    close(fd);
    return state;
}

json_t *ph_local_socket_visit_all(void) {
    json_t *states = json_array();
    DIR *folder = open_folder(false);
    for (const struct dirent *each; folder && (each = readdir(folder));)
        if (*each->d_name != '.')
            json_array_append_new(states, visit(folder, each->d_name));
    if (folder)
        closedir(folder);
    return states;
}
