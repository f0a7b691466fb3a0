/* What the files of os/win share. */
#pragma once

#include "base/util.h"
#include "os/terminal.h"

#include <uv.h>

/* Between UTF-8 and the system's UTF-16. The caller frees the result. */
wchar_t *ph_win_wide(const char *text);
char *ph_win_text(const wchar_t *wide);

/* This program's own file. */
const wchar_t *ph_win_program(void);

/* The cause of the last failed call, as one of libuv's codes. */
static inline int ph_win_cause(void) {
    return uv_translate_sys_error((int)GetLastError());
}

/* CreateFile, for a path of any length. */
#define PH_WIN_SHARE_ALL (FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE)
HANDLE ph_win_open(const char *path, DWORD access, DWORD sharing, DWORD disposition, DWORD flags);

typedef union {
    TOKEN_USER token;
    uint8_t space[sizeof(TOKEN_USER) + SECURITY_MAX_SID_SIZE];
} ph_win_account;

bool ph_win_account_of(HANDLE process, ph_win_account *found);
/* Whether the process runs as this user. False where the system does not say. */
bool ph_win_process_is_ours(DWORD pid);

/* The name of its file, as in "java.exe"; or empty, and then false. */
#define PH_WIN_NAME_BYTES 64
bool ph_win_process_name(DWORD pid, char name[PH_WIN_NAME_BYTES]);

/* Makes a window that is never shown, on a thread of its own that handles its messages. NULL where there is no
 * desktop. */
HWND ph_win_hidden_window(const wchar_t *class_name, WNDPROC handle);

/* The handle whose existence is a named lock. */
struct ph_named_lock;
HANDLE ph_win_lock_handle(const struct ph_named_lock *lock);

HANDLE ph_win_stream(ph_standard_stream stream);
bool ph_win_is_console(ph_standard_stream stream);
/* A bit for each standard stream that is a pipe, but leads to a terminal. */
void ph_win_assume_terminals(unsigned long streams);

/* Asks this process to stop, from any thread: gently, unless this is the second Ctrl-C. */
void ph_win_request_stop(bool is_ctrl_c);
