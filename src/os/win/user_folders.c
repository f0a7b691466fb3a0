#include "os/user_folders.h"

#include <uv.h>

#include <shlobj.h>

const char ph_system_name[] = "windows";

/* The manifest makes UTF-8 the process's code page, so the narrow calls give UTF-8. */

static void add_variable(ph_texts *folders, const char *name) {
    const char *value = getenv(name);
    ph_texts_split(folders, value ? value : "", ';');
}

void ph_user_folders(ph_folders_kind kind, const char *home, ph_texts *folders) {
    char path[4 * MAX_PATH];
    DWORD bytes = sizeof path;
    switch (kind) {
    case PH_FOLDERS_DATA:
        add_variable(folders, "APPDATA");
        break;
    case PH_FOLDERS_DOCUMENTS: /* OneDrive moves it */
        if (SUCCEEDED(SHGetFolderPathA(NULL, CSIDL_PERSONAL, NULL, SHGFP_TYPE_CURRENT, path)))
            ph_texts_add(folders, path);
        ph_texts_take(folders, ph_format("%s/Documents", home));
        break;
    case PH_FOLDERS_PROGRAMS:
        add_variable(folders, "ProgramFiles");
        add_variable(folders, "ProgramFiles(x86)");
        break;
    case PH_FOLDERS_COMMANDS:
        add_variable(folders, "PATH");
        break;
    case PH_FOLDERS_STEAM:
        if (RegGetValueA(HKEY_CURRENT_USER, "Software\\Valve\\Steam", "SteamPath", RRF_RT_REG_SZ, NULL, path, &bytes) ==
            ERROR_SUCCESS)
            ph_texts_add(folders, path);
        break;
    }
}
