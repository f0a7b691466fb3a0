#include "os/fs_path.h"

#include <uv.h>

#ifdef _WIN32
ph_path_rules ph_path_rules_here = PH_PATHS_WINDOWS;
#else
ph_path_rules ph_path_rules_here = PH_PATHS_POSIX;
#endif

enum { MAX_PATH_BYTES = 32768, MAX_NAME_LENGTH = 255 };

static bool on_windows(void) {
    return ph_path_rules_here == PH_PATHS_WINDOWS;
}

static bool is_separator(char c) {
    return c == '/' || (c == '\\' && on_windows());
}

static int lower(int c) {
    return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

static bool same_letter(char a, char b) {
    return a == b || (on_windows() && lower(a) == lower(b));
}

/* The length of "/", "C:/" or "//server/share/"; 0 for a relative path. */
static size_t root_length(const char *path) {
    if (on_windows() && lower(*path) >= 'a' && lower(*path) <= 'z' && path[1] == ':')
        return is_separator(path[2]) ? 3 : 0;
    if (!on_windows() || !is_separator(path[0]) || !is_separator(path[1]))
        return is_separator(*path);
    size_t len = 2;
    for (int names = 0; path[len] && names < 2; len++)
        names += is_separator(path[len]);
    return len;
}

char *ph_path_join(const char *folder, const char *name) {
    size_t len = strlen(folder);
    return ph_format("%s%s%s", folder, *name && len && !is_separator(folder[len - 1]) ? "/" : "", name);
}

char *ph_path_parent(const char *path) {
    size_t root = root_length(path), len = strlen(path);
    while (len > root && is_separator(path[len - 1]))
        len--;
    while (len > root && !is_separator(path[len - 1]))
        len--;
    while (len > root && is_separator(path[len - 1]))
        len--;
    return len ? ph_memdup(path, len) : ph_strdup(".");
}

const char *ph_path_name(const char *path) {
    const char *name = path + strlen(path);
    while (name > path && !is_separator(name[-1]))
        name--;
    return name;
}

bool ph_path_is_absolute(const char *path) {
    return root_length(path) > (on_windows() ? 1 : 0);
}

bool ph_path_is_inside(const char *path, const char *folder) {
    size_t len = 0;
    while (folder[len] && same_letter(folder[len], path[len]))
        len++;
    return len && !folder[len] && (!path[len] || is_separator(path[len]) || is_separator(folder[len - 1]));
}

char *ph_path_with_slashes(char *path) {
    for (char *each = path; *each; each++)
        if (is_separator(*each))
            *each = '/';
    return path;
}

char *ph_path_from_user(const char *given) {
    bool at_home = *given == '~' && (!given[1] || is_separator(given[1]));
    char *start = ph_alloc(MAX_PATH_BYTES), *path;
    size_t size = MAX_PATH_BYTES;
    if (!*given || root_length(given) || (at_home ? uv_os_homedir : uv_cwd)(start, &size))
        path = ph_strdup(given);
    else
        path = ph_path_join(start, at_home ? given + (given[1] ? 2 : 1) : given);
    free(start);
    for (size_t len = strlen(path); len > root_length(path) && is_separator(path[len - 1]);)
        path[--len] = 0;
    return ph_path_with_slashes(path);
}

/* They are devices with any ending, and with spaces before it. */
static bool is_device(ph_bytes name) {
    static const char *const devices[] = {"con", "prn", "aux", "nul", "conin$", "conout$"};
    static const char *const digits[] = {"0", "1", "2", "3", "4", "5", "6", "7", "8", "9", "¹", "²", "³"};
    char stem[8] = "";
    size_t len = 0;
    while (len < name.len && name.data[len] != '.')
        len++;
    while (len && name.data[len - 1] == ' ')
        len--;
    for (size_t i = 0; len < sizeof stem && i < len; i++)
        stem[i] = (char)lower(name.data[i]);
    bool found = false, numbered = strncmp(stem, "com", 3) == 0 || strncmp(stem, "lpt", 3) == 0;
    for (size_t i = 0; i < PH_COUNT(devices); i++)
        found |= strcmp(stem, devices[i]) == 0;
    for (size_t i = 0; numbered && i < PH_COUNT(digits); i++)
        found |= strcmp(stem + 3, digits[i]) == 0;
    return found;
}

bool ph_path_is_safe_name(ph_bytes name) {
    if (!name.len || (name.len <= 2 && memcmp(name.data, "..", name.len) == 0))
        return false;
    size_t length = 0; /* Windows counts in UTF-16 */
    for (size_t i = 0; i < name.len; i++) {
        uint8_t byte = name.data[i];
        if (!byte || byte == '/' || (on_windows() && (byte < ' ' || strchr("\\:*?\"<>|", byte))))
            return false;
        length += !on_windows() ? 1 : byte >= 0xf0 ? 2 : (byte & 0xc0) != 0x80;
    }
    uint8_t last = name.data[name.len - 1];
    return length <= MAX_NAME_LENGTH && !(on_windows() && (last == '.' || last == ' ' || is_device(name)));
}

static bool continues_character(char byte) {
    return ((uint8_t)byte & 0xc0) == 0x80;
}

/* Keeps every length of `path` that the pattern so far can match, so no pattern takes more than length times length. */
bool ph_path_matches(const char *pattern, const char *path) {
    size_t len = strlen(path);
    bool *ends = ph_alloc(len + 1), any = true;
    ends[0] = true;
    for (; *pattern && any; pattern++) {
        if (*pattern == '*') {
            bool crosses = pattern[1] == '*', whole_names = crosses && pattern[2] == '/', started = ends[0];
            pattern += crosses + whole_names;
            for (size_t i = 1; i <= len; i++) {
                ends[i] |= whole_names ? started && path[i - 1] == '/' : ends[i - 1] && (crosses || path[i - 1] != '/');
                started |= ends[i];
            }
            continue;
        }
        any = false;
        for (size_t i = len; i > 0; i--) {
            size_t start = i - 1;
            while (*pattern == '?' && start && continues_character(path[start]))
                start--;
            ends[i] = ends[start] && (*pattern == '?' ? path[start] != '/' && !continues_character(path[i])
                                                      : same_letter(*pattern, path[start]));
            any |= ends[i];
        }
        ends[0] = false;
    }
    bool matches = any && ends[len];
    free(ends);
    return matches;
}
