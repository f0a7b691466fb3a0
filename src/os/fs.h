/* Files and folders, the same on every system. These calls block, and are safe on any thread.
 *
 * A failure is a cause: one of libuv's negative codes, which ph_fs_fail turns into an error. A file that another
 * program keeps to itself, as games and virus scanners do on Windows, is tried again for some seconds. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"

#include <uv.h>

/* Describes a cause after `action` ("read", "write") on `path`, as PH_ERR_NOT_FOUND, PH_ERR_DISK_FULL or PH_ERR_IO. */
int ph_fs_fail(ph_error *error, int cause, const char *action, const char *path);

static inline bool ph_fs_is_missing(int cause) {
    return cause == UV_ENOENT || cause == UV_ENOTDIR;
}

typedef enum { PH_FS_OTHER, PH_FS_FILE, PH_FS_FOLDER, PH_FS_LINK } ph_fs_kind;

typedef struct {
    ph_fs_kind kind;
    unsigned permissions; /* in the manner of POSIX; Windows shows only whether it may be written */
    uint64_t device, inode, size;
    uint64_t modified_ns, changed_ns, created_ns; /* since 1970; the last may be 0 or the same as `changed_ns` */
} ph_fs_info;

/* The first follows links, and the second describes a link itself. */
int ph_fs_stat(const char *path, ph_fs_info *info);
int ph_fs_lstat(const char *path, ph_fs_info *info);
int ph_fs_fstat(uv_file file, ph_fs_info *info);
/* Whether anything has that name, a dead link included. */
bool ph_fs_exists(const char *path);
/* Whether it leads to a thing of that kind. */
bool ph_fs_is(const char *path, ph_fs_kind kind);
/* The absolute path of something that exists, through no link. The caller frees *real, which is NULL on failure. */
int ph_fs_real_path(const char *path, char **real);

typedef enum {
    PH_FS_READ,           /* does not wait for a pipe's writer */
    PH_FS_READ_NO_LINK,   /* the same, and refuses a link */
    PH_FS_READ_STREAM,    /* waits for one */
    PH_FS_CREATE,         /* for writing; UV_EEXIST if the name is taken */
    PH_FS_CREATE_PRIVATE, /* the same, for the user alone, and for reading too */
    PH_FS_UPDATE,         /* an existing file, for reading and writing */
} ph_fs_mode;

/* Each returns a file, or a cause. */
uv_file ph_fs_open(const char *path, ph_fs_mode mode);
/* A new private file whose path is `start` and six more characters. The caller frees *path in any case. */
uv_file ph_fs_open_unique(const char *start, char **path);
/* A private file with no name, which is gone once it is closed. */
uv_file ph_fs_open_temporary(const char *folder);
/* A cause in place of a file is fine. */
int ph_fs_close(uv_file file);

/* The bytes read, which are fewer than `len` only at the file's end; or a cause. With PH_FS_NEXT it reads on from the
 * last such read, as a pipe needs. */
#define PH_FS_NEXT (-1)
int64_t ph_fs_read(uv_file file, void *out, size_t len, int64_t offset);
/* All of it. */
int ph_fs_write(uv_file file, ph_bytes bytes);
int ph_fs_sync(uv_file file);

/* For the user alone, or as the user's other folders are. */
int ph_fs_make_folder(const char *path, bool is_private);
/* Makes the names in a folder durable, where the file system has a way to. */
int ph_fs_sync_folder(const char *path);
/* Makes a folder durable with all that is in it. */
int ph_fs_sync_tree(const char *path);

/* The names in a folder, in no order and without "." and "..". Free it whatever ph_fs_list returns. */
typedef struct {
    char **names;
    size_t count;
} ph_fs_listing;

int ph_fs_list(const char *folder, ph_fs_listing *listing);
void ph_fs_listing_free(ph_fs_listing *listing);

/* Replaces a file that is at `to`. UV_EXDEV between two file systems or mounts. */
int ph_fs_rename(const char *from, const char *to);
/* The same for a file, but UV_EEXIST if `to` is taken. */
int ph_fs_rename_new(const char *from, const char *to);
/* Swaps two folders at one instant. Many file systems cannot, and neither can Windows. */
int ph_fs_exchange(const char *one, const char *other);
/* Copies a file or a folder, with times and permissions, to a name that is free. */
int ph_fs_copy_tree(const char *from, const char *to);
/* A file, a link or an empty folder. */
int ph_fs_remove(const char *path);
/* With all that is in it, following no link and entering no other file system. Succeeds if it was not there. */
int ph_fs_remove_tree(const char *path);

int ph_fs_set_modified(const char *path, uint64_t modified_ns);
int ph_fs_set_permissions(const char *path, unsigned permissions);

/* How many more bytes may be written to the file system of `path` while leaving other programs room to work. */
uint64_t ph_fs_spare_bytes(const char *path);

/* Whether renaming a folder under `path` may fail although it stays on that file system. */
bool ph_fs_folders_may_stick(const char *path);

/* Each system has its own of these four. */

/* Has the disk start on the file's changed pages, and does not wait. */
void ph_fs_start_flush(uv_file file);
/* Call it before reading a file that a game may be writing. True if every later write will change the file's times.
 * False if one may not: through a memory map on some file systems, or on Windows while a writer has the file open. */
bool ph_fs_arm_times(uv_file file, const char *path);
/* Whether a file whose times were armed may even so have been written since with its times unchanged: on Windows, while
 * a writer has it open. */
bool ph_fs_times_may_lag(const char *path);
/* Whether another program seems to be playing the save at `real_path`, a folder or a file, as far as the system shows
 * this user. `files` are the paths of the save's files. Gives that program's name. */
#define PH_PROGRAM_NAME_BYTES 64
bool ph_fs_find_user(const char *real_path, const char *const *files, size_t count, char name[PH_PROGRAM_NAME_BYTES]);

/* For tests, which stand in for disks and systems that they do not have. The hook is asked before each call to the
 * system, and a cause that it returns is that call's result. `path` is NULL for a call on an open file. */
typedef enum {
    PH_FS_CALL_STAT,
    PH_FS_CALL_LIST,
    PH_FS_CALL_OPEN,
    PH_FS_CALL_READ,
    PH_FS_CALL_CREATE, /* a file or a folder */
    PH_FS_CALL_WRITE,
    PH_FS_CALL_SYNC,
    PH_FS_CALL_SYNC_FOLDER,
    PH_FS_CALL_RENAME,
    PH_FS_CALL_EXCHANGE,
    PH_FS_CALL_REMOVE,
    PH_FS_CALL_SET_ATTRIBUTE,
} ph_fs_call;

typedef struct {
    int (*before)(ph_fs_call call, const char *path);
    void (*after_stat)(ph_fs_info *info); /* may change what was found */
    bool times_lag;                       /* no file's times can be trusted */
} ph_fs_faults;

/* Set it while no other thread uses files. */
extern ph_fs_faults ph_fs_injected;
