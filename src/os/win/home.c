#include "os/home.h"

#include "os/fs_path.h"
#include "os/win/system.h"

#include <shlobj.h>
#include <uv.h>

/* All of it is local: the key names this machine's copy, and worlds are too large for a roaming profile. */
char *ph_home_path(ph_home_kind kind, const char *name) {
    char all[4096];
    if (uv_os_getenv("PORTHOLE_HOME", all, &(size_t){sizeof all}) == 0 && *all)
        return ph_path_with_slashes(ph_format("%s/%s", all, name));
    wchar_t wide[MAX_PATH] = L".";
    SHGetFolderPathW(NULL, CSIDL_LOCAL_APPDATA, NULL, SHGFP_TYPE_CURRENT, wide);
    char *local = ph_win_text(wide);
    char *path = ph_format("%s/Porthole/%s%s", local, kind == PH_HOME_STATE ? "state/" : "", name);
    free(local);
    return ph_path_with_slashes(path);
}
