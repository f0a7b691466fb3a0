#include "os/user_folders.h"

const char ph_system_name[] = "macos";

void ph_user_folders(ph_folders_kind kind, const char *home, ph_texts *folders) {
    const char *path = getenv("PATH");
    switch (kind) {
    case PH_FOLDERS_DATA:
        ph_texts_take(folders, ph_format("%s/Library/Application Support", home));
        break;
    case PH_FOLDERS_DOCUMENTS:
        ph_texts_take(folders, ph_format("%s/Documents", home));
        break;
    case PH_FOLDERS_PROGRAMS:
        ph_texts_add(folders, "/Applications");
        ph_texts_take(folders, ph_format("%s/Applications", home));
        break;
    case PH_FOLDERS_COMMANDS: /* what the Finder starts lacks Homebrew's */
        ph_texts_split(folders, path ? path : "", ':');
        ph_texts_split(folders, "/opt/homebrew/bin:/usr/local/bin", ':');
        break;
    case PH_FOLDERS_STEAM:
        ph_texts_take(folders, ph_format("%s/Library/Application Support/Steam", home));
        break;
    }
}
