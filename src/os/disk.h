/* What keeping large folders safe needs from the system, beyond POSIX. Those that return false set errno. */
#pragma once

#include "base/util.h"

/* Locks one numbered slot of an open file, without waiting. The lock belongs to this descriptor, so it also keeps other
 * threads out, and ends when the descriptor is closed or the process dies. Locking again changes the kind. */
bool ph_slot_lock(int fd, uint64_t slot, bool exclusive);
void ph_slot_unlock(int fd, uint64_t slot);
/* Whether some program holds a lock of any kind on the file. */
bool ph_file_is_locked(const char *path);

/* Starts writing the file's changed pages to the disk, and does not wait. After this, a write through a memory map
 * changes the file's times again. */
void ph_file_start_flush(int fd);
/* Makes everything durable on the file system that `fd` is on: quicker than syncing thousands of files one by one. */
bool ph_disk_flush(int fd);
/* How many more bytes may be written to the file system of `fd` while leaving other programs room to work. */
uint64_t ph_disk_spare_bytes(int fd);

/* Swaps two folders at one instant. */
bool ph_folder_exchange(const char *a, const char *b);
/* Removes a folder with all that is in it, following no link. True if it was not there. */
bool ph_folder_remove(const char *path);
