/* Does to Porthole what the desktop and its user would. Exits with 1 if there is no window to do it to.
 *
 *     desktop log-off                 the messages with which Windows ends a session
 *     desktop tray [ITEM]             finds the tray icon's window, and chooses the menu's item of that number
 *     desktop browse FILE URL         stands in for the browser: adds the address to a file */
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

int main(int argc, char **argv) {
    if (argc == 2 && strcmp(argv[1], "log-off") == 0)
        return log_off();
    if (argc >= 2 && strcmp(argv[1], "tray") == 0) {
        HWND window = FindWindowA("PortholeTray", NULL);
        if (window && argc == 3)
            SendMessageA(window, WM_COMMAND, (WPARAM)atoi(argv[2]), 0);
        return !window;
    }
    FILE *visited = argc == 4 && strcmp(argv[1], "browse") == 0 ? fopen(argv[2], "ab") : NULL;
    if (!visited)
        return 2;
    fprintf(visited, "%s\n", argv[3]);
    return fclose(visited);
}
