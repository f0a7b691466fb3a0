#include "world/excludes.h"

#include "base/text.h"
#include "os/fs_path.h"

bool ph_excludes_add(ph_excludes *excludes, ph_bytes pattern) {
    if (!pattern.len)
        return true;
    if (pattern.len >= sizeof excludes->text - excludes->len)
        return false;
    memcpy(excludes->text + excludes->len, pattern.data, pattern.len);
    excludes->len += pattern.len;
    excludes->text[excludes->len++] = 0;
    return true;
}

int ph_excludes_set(ph_excludes *excludes, const char *const *patterns, ph_error *error) {
    bool fits = true;
    for (excludes->len = 0; fits && *patterns; patterns++) {
        char *copy = ph_path_with_slashes(ph_strdup(*patterns)), *pattern = ph_text_trim(copy);
        fits = ph_excludes_add(excludes, ph_text_bytes(pattern + (strncmp(pattern, "./", 2) == 0)));
        free(copy);
    }
    return fits ? 0
                : ph_fail(error, PH_ERR_TOO_LARGE, "The patterns of what to leave out may take %d bytes in all.",
                          PH_EXCLUDES_MAX_BYTES);
}

static bool pattern_fits(const char *given, const char *path, bool is_folder) {
    char pattern[PH_EXCLUDES_MAX_BYTES];
    size_t len = strlen(given);
    bool folders_only = len && given[len - 1] == '/';
    memcpy(pattern, given, len);
    pattern[len - folders_only] = 0;
    const char *slash = strrchr(path, '/');
    if (folders_only && !is_folder)
        return false;
    return strchr(pattern, '/') ? ph_path_matches(pattern + (*pattern == '/'), path)
                                : ph_path_matches(pattern, slash ? slash + 1 : path);
}

bool ph_excludes_fit(const ph_excludes *excludes, const char *path, bool is_folder) {
    bool excluded = false;
    for (const char *each = excludes->text; each < excludes->text + excludes->len; each += strlen(each) + 1) {
        bool takes_back = *each == '!';
        if (takes_back == excluded && pattern_fits(each + takes_back, path, is_folder))
            excluded = !takes_back;
    }
    return excluded;
}
