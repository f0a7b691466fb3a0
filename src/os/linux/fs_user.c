/* Finds the program that is playing a save, through /proc. A game either has one of its files open for writing, or has
 * loaded them and closed them again. The second kind shows only as a server that was started in the save or on it. */
#include "base/text.h"
#include "os/file.h"
#include "os/fs.h"
#include "os/fs_path.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_TABLE_BYTES = 16 << 20, TCP_LISTENING = 0x0a, UDP_UNCONNECTED = 0x07 };

typedef struct {
    uint64_t device, inode;
} file_id;

typedef struct {
    const char *real_path;
    file_id *ids; /* sorted; by these, so that a bind mount or a link hides nothing */
    size_t count;
} save;

typedef struct {
    char folder[32];
    bool writes, reads;
    ph_buf sockets; /* their inodes */
} process;

static int by_id(const void *a, const void *b) {
    return memcmp(a, b, sizeof(file_id));
}

static bool belongs(const save *s, const struct stat *found) {
    return bsearch(&(file_id){found->st_dev, found->st_ino}, s->ids, s->count, sizeof *s->ids, by_id);
}

static ph_buf read_table(const process *p, const char *name) {
    ph_buf text = {0};
    char *path = ph_path_join(p->folder, name);
    ph_file_read(path, MAX_TABLE_BYTES, &text, NULL);
    *ph_buf_reserve(&text, 1) = 0;
    free(path);
    return text;
}

static void examine_descriptors(const save *s, process *p) {
    char *path = ph_path_join(p->folder, "fd");
    DIR *folder = opendir(path);
    for (const struct dirent *each; folder && (each = readdir(folder));) {
        struct stat found, link;
        if (fstatat(dirfd(folder), each->d_name, &found, 0))
            continue;
        if (S_ISSOCK(found.st_mode))
            ph_buf_put_be(&p->sockets, 8, found.st_ino);
        /* The link's own permissions say how the file was opened. */
        if (S_ISREG(found.st_mode) && belongs(s, &found) &&
            fstatat(dirfd(folder), each->d_name, &link, AT_SYMLINK_NOFOLLOW) == 0)
            *(link.st_mode & S_IWUSR ? &p->writes : &p->reads) = true;
    }
    if (folder)
        closedir(folder);
    free(path);
}

static bool maps_for_writing(const save *s, const process *p) {
    ph_buf text = read_table(p, "maps");
    bool found = false;
    for (char *rest, *line = strtok_r((char *)text.data, "\n", &rest); line && !found;
         line = strtok_r(NULL, "\n", &rest)) {
        const char *path = strchr(line, '/');
        found = path && strstr(line, " rw-s ") && ph_path_is_inside(path, s->real_path);
    }
    ph_buf_free(&text);
    return found;
}

static bool leads_into(const save *s, const process *p, const char *word) {
    char *path = ph_format("%s/%s/%s", p->folder, *word == '/' ? "root" : "cwd", word), real[PATH_MAX];
    bool inside = realpath(path, real) && ph_path_is_inside(real, s->real_path);
    free(path);
    return inside;
}

static bool was_started_on(const save *s, const process *p) {
    ph_buf words = read_table(p, "cmdline");
    bool found = leads_into(s, p, ".");
    for (const char *word = (char *)words.data; !found && word < (char *)words.data + words.len;
         word += strlen(word) + 1) {
        const char *value = strchr(word, '=');
        found = leads_into(s, p, word) || (value && leads_into(s, p, value + 1));
    }
    ph_buf_free(&words);
    return found;
}

static bool owns_socket(const process *p, uint64_t inode) {
    for (size_t at = 0; at < p->sockets.len; at += 8)
        if (ph_load_be(p->sockets.data + at, 8) == inode)
            return true;
    return false;
}

static bool is_server(const process *p) {
    static const char *const tables[] = {"net/tcp", "net/tcp6", "net/udp", "net/udp6"};
    bool found = false;
    for (size_t i = 0; !found && i < PH_COUNT(tables); i++) {
        ph_buf text = read_table(p, tables[i]);
        for (char *rest, *line = strtok_r((char *)text.data, "\n", &rest); line && !found;
             line = strtok_r(NULL, "\n", &rest)) {
            char state[3], inode[21];
            found = sscanf(line, "%*s %*s %*s %2s %*s %*s %*s %*s %*s %20s", state, inode) == 2 &&
                    strtoul(state, NULL, 16) == (i < 2 ? TCP_LISTENING : UDP_UNCONNECTED) &&
                    owns_socket(p, strtoull(inode, NULL, 10));
        }
        ph_buf_free(&text);
    }
    return found;
}

/* Another Porthole is a server that was started on the save, and is no game. */
static bool plays(const save *s, process *p, const char *name) {
    examine_descriptors(s, p);
    if (p->writes || maps_for_writing(s, p))
        return true;
    return p->sockets.len && strncmp(name, "porthole", strlen("porthole")) != 0 && (p->reads || was_started_on(s, p)) &&
           is_server(p);
}

bool ph_fs_find_user(const char *real_path, const char *const *files, size_t count, char name[PH_PROGRAM_NAME_BYTES]) {
    save s = {real_path, ph_alloc((count + 1) * sizeof *s.ids), 0};
    for (size_t i = 0; i < count; i++) {
        struct stat found;
        if (stat(files[i], &found) == 0)
            s.ids[s.count++] = (file_id){found.st_dev, found.st_ino};
    }
    qsort(s.ids, s.count, sizeof *s.ids, by_id);
    ph_fs_listing all;
    bool found = false;
    ph_fs_list("/proc", &all);
    for (size_t i = 0; !found && i < all.count; i++) {
        uint64_t id;
        if (!ph_text_number(all.names[i], INT_MAX, &id) || (pid_t)id == getpid())
            continue;
        process p = {0};
        snprintf(p.folder, sizeof p.folder, "/proc/%d", (int)id);
        ph_buf command = read_table(&p, "comm");
        ph_text_clean(name, PH_PROGRAM_NAME_BYTES, ph_text_bytes(ph_text_trim((char *)command.data)));
        found = plays(&s, &p, name);
        ph_buf_free(&command);
        ph_buf_free(&p.sockets);
    }
    ph_fs_listing_free(&all);
    free(s.ids);
    return found;
}
