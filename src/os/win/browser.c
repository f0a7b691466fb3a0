#include "os/browser.h"

#include "os/win/system.h"

#include <objbase.h>
#include <shellapi.h>

void ph_browser_open(uv_loop_t *loop PH_UNUSED, const char *url) {
    wchar_t *wide = ph_win_wide(url);
    HRESULT joined = CoInitializeEx(NULL, COINIT_APARTMENTTHREADED | COINIT_DISABLE_OLE1DDE);
    ShellExecuteExW(&(SHELLEXECUTEINFOW){.cbSize = sizeof(SHELLEXECUTEINFOW),
                                         .fMask = SEE_MASK_NOASYNC | SEE_MASK_FLAG_NO_UI,
                                         .lpFile = wide,
                                         .nShow = SW_SHOWNORMAL});
    if (SUCCEEDED(joined))
        CoUninitialize();
    free(wide);
}
