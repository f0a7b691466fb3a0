#include "os/user_folders.h"

const char ph_system_name[] = "linux";

void ph_user_folders(ph_folders_kind kind, const char *home, ph_texts *folders) {
    const char *data = getenv("XDG_DATA_HOME"), *path = getenv("PATH");
    char *data_folder = data && *data == '/' ? ph_strdup(data) : ph_format("%s/.local/share", home);
    switch (kind) {
    case PH_FOLDERS_DATA:
        ph_texts_add(folders, data_folder);
        break;
    case PH_FOLDERS_DOCUMENTS:
        ph_texts_take(folders, ph_format("%s/Documents", home));
        break;
    case PH_FOLDERS_PROGRAMS:
        ph_texts_add(folders, "/opt");
        break;
    case PH_FOLDERS_COMMANDS: /* a service's PATH lacks the games, and so does root's */
        ph_texts_split(folders, path ? path : "", ':');
        ph_texts_split(folders, "/usr/local/games:/usr/games", ':');
        break;
    case PH_FOLDERS_STEAM:
        ph_texts_take(folders, ph_format("%s/.steam/steam", home));
        ph_texts_take(folders, ph_format("%s/Steam", data_folder));
        break;
    }
    free(data_folder);
}
