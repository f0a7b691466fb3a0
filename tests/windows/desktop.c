/* Does to Porthole what the desktop and its user would. Exits with 1 if there is no window to do it to.
 *
 *     desktop log-off                 the messages with which Windows ends a session
 *     desktop tray [ITEM]             finds the tray icon's window, and chooses the menu's item of that number
 *     desktop browse FILE URL         stands in for the browser: adds the address to a file
 *     desktop relay PORT TO           connects from 127.0.0.2 to the port TO for whoever connects to PORT */
#include <uv.h>

#include <stdio.h>
#include <stdlib.h>

static int log_off(void) {
    int status = 1;
    for (HWND window = NULL; (window = FindWindowExA(NULL, window, "PortholeProcess", NULL));)
        status = !SendMessageA(window, WM_QUERYENDSESSION, 0, ENDSESSION_LOGOFF);
    /* Windows ends a process as soon as it has answered, so it must have finished by then. */
    for (HWND window; !status && (window = FindWindowA("PortholeProcess", NULL));) {
        DWORD pid;
        GetWindowThreadProcessId(window, &pid);
        HANDLE process = OpenProcess(PROCESS_TERMINATE | SYNCHRONIZE, FALSE, pid);
        SendMessageA(window, WM_ENDSESSION, TRUE, ENDSESSION_LOGOFF);
        TerminateProcess(process, 0);
        WaitForSingleObject(process, INFINITE);
        CloseHandle(process);
    }
    return status;
}

static DWORD WINAPI copy(void *context) {
    SOCKET *ends = context;
    char bytes[16384];
    for (int len; (len = recv(ends[0], bytes, sizeof bytes, 0)) > 0 && send(ends[1], bytes, len, 0) == len;)
        ;
    shutdown(ends[1], SD_SEND);
    return 0;
}

static const struct sockaddr *address(struct sockaddr_in *out, const char *ip, const char *port) {
    uv_ip4_addr(ip, (int)strtol(port, NULL, 10), out);
    return (const struct sockaddr *)out;
}

static int relay(const char *port, const char *to) {
    static SOCKET ends[256][3];
    struct sockaddr_in at;
    WSAStartup(MAKEWORD(2, 2), &(WSADATA){0});
    SOCKET listener = socket(AF_INET, SOCK_STREAM, 0);
    if (bind(listener, address(&at, "127.0.0.1", port), sizeof at) || listen(listener, SOMAXCONN))
        return 2;
    for (size_t i = 0; i < sizeof ends / sizeof *ends; i++) {
        ends[i][0] = ends[i][2] = accept(listener, NULL, NULL);
        ends[i][1] = socket(AF_INET, SOCK_STREAM, 0);
        if (bind(ends[i][1], address(&at, "127.0.0.2", "0"), sizeof at) ||
            connect(ends[i][1], address(&at, "127.0.0.1", to), sizeof at))
            break;
        CloseHandle(CreateThread(NULL, 0, copy, ends[i], 0, NULL));
        CloseHandle(CreateThread(NULL, 0, copy, ends[i] + 1, 0, NULL));
    }
    return 2;
}

int main(int argc, char **argv) {
    if (argc == 2 && strcmp(argv[1], "log-off") == 0)
        return log_off();
    if (argc == 4 && strcmp(argv[1], "relay") == 0)
        return relay(argv[2], argv[3]);
    if (argc >= 2 && strcmp(argv[1], "tray") == 0) {
        HWND window = FindWindowA("PortholeTray", NULL);
        if (window && argc == 3)
            SendMessageA(window, WM_COMMAND, (WPARAM)strtol(argv[2], NULL, 10), 0);
        return !window;
    }
    FILE *visited = argc == 4 && strcmp(argv[1], "browse") == 0 ? fopen(argv[2], "ab") : NULL;
    if (!visited)
        return 2;
    fprintf(visited, "%s\n", argv[3]);
    return fclose(visited);
}
