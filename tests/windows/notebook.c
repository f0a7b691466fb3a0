/* lab/notebook.py as a Windows program. It saves on Ctrl-C, on "stop" at its console, and after the line "save". Like
 * Minecraft it keeps its save open for writing, and holds a lock on session.lock. */
#include <uv.h>

#include <stdio.h>
#include <stdlib.h>

static SRWLOCK guard = SRWLOCK_INIT;
static char notes[1 << 16]; /* each followed by a newline */
static DWORD notes_len;
static HANDLE save;

static HANDLE open_in_world(const char *name) {
    char path[1024];
    snprintf(path, sizeof path, "%s\\%s", getenv("PORTHOLE_WORLD"), name);
    HANDLE file =
        CreateFileA(path, GENERIC_READ | GENERIC_WRITE, FILE_SHARE_READ | FILE_SHARE_WRITE, NULL, OPEN_ALWAYS, 0, NULL);
    if (file == INVALID_HANDLE_VALUE) {
        fprintf(stderr, "cannot open %s: error %lu\n", path, GetLastError());
        exit(1);
    }
    return file;
}

static void write_save(void) {
    SetFilePointer(save, 0, NULL, FILE_BEGIN);
    WriteFile(save, notes, notes_len, &(DWORD){0}, NULL);
}

static BOOL WINAPI save_and_exit(DWORD event) {
    AcquireSRWLockExclusive(&guard);
    write_save();
    ExitProcess(event != CTRL_C_EVENT);
}

static void answer(SOCKET player, const char *line) {
    static char all[sizeof notes];
    AcquireSRWLockExclusive(&guard);
    if (strcmp(line, "save") == 0)
        write_save();
    else if (*line && notes_len + strlen(line) + 2 < sizeof notes)
        notes_len += (DWORD)sprintf(notes + notes_len, "%s\n", line);
    for (DWORD i = 0; i < notes_len; i++)
        all[i] = notes[i] == '\n' ? ' ' : notes[i];
    all[notes_len] = '\n';
    send(player, all, (int)notes_len + 1, 0);
    ReleaseSRWLockExclusive(&guard);
}

static DWORD WINAPI play(void *context) {
    SOCKET player = *(SOCKET *)context;
    free(context);
    char line[256];
    for (size_t len = 0; len < sizeof line && recv(player, line + len, 1, 0) == 1;) {
        if (line[len++] != '\n')
            continue;
        line[len - 1] = '\0';
        answer(player, line);
        len = 0;
    }
    closesocket(player);
    return 0;
}

static DWORD WINAPI read_console(void *context) {
    for (char line[256]; fgets(line, sizeof line, context);) {
        printf("console: %s", line);
        fflush(stdout);
        if (strcmp(line, "stop\n") == 0)
            save_and_exit(CTRL_C_EVENT);
    }
    return 0;
}

int main(void) {
    const char *port = getenv("PORTHOLE_PORT");
    save = open_in_world("notes.txt");
    if (!port || !LockFile(open_in_world("session.lock"), 0, 0, MAXDWORD, MAXLONG))
        return 1;
    ReadFile(save, notes, sizeof notes - 1, &notes_len, NULL);
    SetConsoleCtrlHandler(save_and_exit, TRUE);
    CreateThread(NULL, 0, read_console, stdin, 0, NULL);
    WSAStartup(MAKEWORD(2, 2), &(WSADATA){0});
    struct sockaddr_in address;
    uv_ip4_addr("127.0.0.1", (int)strtol(port, NULL, 10), &address);
    SOCKET server = socket(AF_INET, SOCK_STREAM, 0);
    if (bind(server, (struct sockaddr *)&address, sizeof address) || listen(server, SOMAXCONN))
        return 1;
    for (SOCKET *player; (player = malloc(sizeof *player));) {
        *player = accept(server, NULL, NULL);
        CloseHandle(CreateThread(NULL, 0, play, player, 0, NULL));
    }
    return 1;
}
