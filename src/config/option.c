#include "config/option.h"

#include "base/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <strings.h>

/* Less than a byte is refused, since 0 often means no limit. */
static bool read_size(const ph_option *option, const char *text, uint64_t *bytes) {
    char *copy = ph_strdup(text), *size = ph_text_trim(copy), *slash = strrchr(size, '/');
    if (option->type == PH_OPTION_RATE && slash && strcasecmp(ph_text_trim(slash + 1), "s") == 0)
        *slash = '\0';
    bool is_size = ph_text_size(size, bytes) && (*bytes || !strpbrk(size, "123456789"));
    free(copy);
    return is_size;
}

static int check(const ph_option *option, const char *text, const char *as, ph_error *error) {
    bool truth;
    uint64_t number, max = option->max ? option->max : UINT32_MAX;
    if (option->type == PH_OPTION_SWITCH && !ph_text_bool(text, &truth))
        return ph_fail(error, PH_ERR_USAGE, "%s must be true or false, not \"%s\".", as, text);
    if (option->type == PH_OPTION_NUMBER && (!ph_text_number(text, max, &number) || number < option->min))
        return ph_fail(error, PH_ERR_USAGE, "%s must be a whole number from %" PRIu64 " to %" PRIu64 ", not \"%s\".",
                       as, option->min, max, text);
    if (option->type == PH_OPTION_SIZE && !read_size(option, text, &number))
        return ph_fail(error, PH_ERR_USAGE, "%s must be a size such as 500MB or 2GiB, not \"%s\".", as, text);
    if (option->type == PH_OPTION_RATE && !read_size(option, text, &number))
        return ph_fail(error, PH_ERR_USAGE, "%s must be a rate such as 500kB/s or 2MiB/s, not \"%s\".", as, text);
    return option->check && *text ? option->check(text, as, error) : 0;
}

int ph_option_check(const ph_option *option, const char *text, const char *as, ph_error *error) {
    return ph_option_blame(option, check(option, text, as, error), error);
}

uint64_t ph_option_number(const ph_option *option, const char *text) {
    uint64_t number = 0;
    if (!ph_text_number(text, UINT64_MAX, &number))
        read_size(option, text, &number);
    return number;
}

int ph_option_blame(const ph_option *option, int status, ph_error *error) {
    char key[PH_SETTING_NAME_BYTES];
    if (status && error && !*error->cause)
        snprintf(error->cause, sizeof error->cause, "bad_%.27s", ph_option_key(key, option));
    return status;
}

static bool names_setting(const char *key, const ph_option *option) {
    const char *name = option->name;
    for (; *key && (*key == '_' ? '-' : tolower((unsigned char)*key)) == *name; key++)
        name++;
    return option->setting && !*key && !*name;
}

const ph_option *ph_options_setting(const ph_option *const *options, const char *key) {
    for (; options && *options; options++)
        if (names_setting(key, *options))
            return *options;
    return NULL;
}

char *ph_setting_key(char out[PH_SETTING_NAME_BYTES], const ph_option *option) {
    snprintf(out, PH_SETTING_NAME_BYTES, "%s", option->name);
    for (char *dash = out; (dash = strchr(dash, '-'));)
        *dash = '_';
    return out;
}

char *ph_setting_variable(char out[PH_SETTING_NAME_BYTES], const ph_option *option) {
    char key[PH_SETTING_NAME_BYTES];
    snprintf(out, PH_SETTING_NAME_BYTES, "PORTHOLE_%.50s", ph_setting_key(key, option));
    for (char *c = out; *c; c++)
        *c = (char)toupper((unsigned char)*c);
    return out;
}

char *ph_option_key(char out[PH_SETTING_NAME_BYTES], const ph_option *option) {
    if (!option->key)
        return ph_setting_key(out, option);
    snprintf(out, PH_SETTING_NAME_BYTES, "%s", option->key);
    return out;
}
