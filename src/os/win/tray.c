/* The icon beside the clock. All but ph_desktop_show_icon runs on its window's thread. */
#include "os/autostart.h"
#include "os/browser.h"
#include "os/desktop.h"
#include "os/win/system.h"

#include <shellapi.h>

enum { FROM_ICON = WM_APP, SHOW_ICON };
enum { OPEN = 1, START_AT_LOGIN, QUIT };

static NOTIFYICONDATAW icon = {.cbSize = sizeof icon, .uCallbackMessage = FROM_ICON, .szTip = L"Porthole"};
static char *page;

static void show_menu(HWND window) {
    HMENU menu = CreatePopupMenu();
    AppendMenuW(menu, MF_STRING, OPEN, L"&Open Porthole");
    AppendMenuW(menu, ph_autostart_is_installed() ? MF_CHECKED : MF_STRING, START_AT_LOGIN, L"&Start when I log in");
    AppendMenuW(menu, MF_SEPARATOR, 0, NULL);
    AppendMenuW(menu, MF_STRING, QUIT, L"&Quit");
    SetMenuDefaultItem(menu, OPEN, FALSE);
    POINT pointer = {0};
    GetCursorPos(&pointer);
    SetForegroundWindow(window); /* or a click elsewhere would not close the menu */
    TrackPopupMenu(menu, TPM_RIGHTBUTTON, pointer.x, pointer.y, 0, window, NULL);
    PostMessageW(window, WM_NULL, 0, 0);
    DestroyMenu(menu);
}

static void switch_autostart(void) {
    ph_error error;
    if (ph_autostart_enable(!ph_autostart_is_installed(), &error))
        ph_desktop_alert(error.message);
}

static void choose(WPARAM item) {
    if (item == OPEN) {
        ph_browser_open(NULL, page);
    } else if (item == START_AT_LOGIN) {
        switch_autostart();
    } else if (item == QUIT) {
        wcscpy(icon.szTip, L"Porthole is saving, and then quits");
        Shell_NotifyIconW(NIM_MODIFY, &icon);
        ph_win_request_stop(false);
    }
}

static LRESULT CALLBACK on_message(HWND window, UINT message, WPARAM w, LPARAM l) {
    if (message == SHOW_ICON || message == RegisterWindowMessageW(L"TaskbarCreated")) { /* Explorer has restarted */
        icon.hWnd = window;
        icon.uFlags = NIF_ICON | NIF_MESSAGE | NIF_TIP;
        icon.hIcon = LoadImageW(GetModuleHandleW(NULL), MAKEINTRESOURCEW(1), IMAGE_ICON, GetSystemMetrics(SM_CXSMICON),
                                GetSystemMetrics(SM_CYSMICON), LR_SHARED);
        Shell_NotifyIconW(NIM_ADD, &icon);
    } else if (message == FROM_ICON && l == WM_LBUTTONDOWN) { /* a double click has one of these, and two releases */
        choose(OPEN);
    } else if (message == FROM_ICON && l == WM_RBUTTONUP) {
        show_menu(window);
    } else if (message == WM_COMMAND) {
        choose(LOWORD(w));
    } else if (message == WM_CLOSE) {
        choose(QUIT);
    } else {
        return DefWindowProcW(window, message, w, l);
    }
    return 0;
}

static void remove_icon(void) {
    Shell_NotifyIconW(NIM_DELETE, &icon);
}

void ph_desktop_show_icon(const char *url) {
    if (!ph_desktop_started_us())
        return;
    page = ph_strdup(url);
    HWND window = ph_win_hidden_window(L"PortholeTray", on_message);
    if (window && PostMessageW(window, SHOW_ICON, 0, 0))
        atexit(remove_icon);
}
