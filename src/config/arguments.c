#include "config/arguments.h"

#include "base/event.h"
#include "base/text.h"
#include "os/fs_path.h"

void ph_args_free(ph_args *args) {
    for (size_t i = 0; i < args->value_count; i++)
        free(args->values[i].text);
    free(args->values);
    free(args->config_path);
    *args = (ph_args){0};
}

static void append(ph_args *args, const ph_option *option, const char *text, const char *source) {
    args->values = ph_realloc(args->values, args->value_count + 1, sizeof *args->values);
    args->values[args->value_count++] =
        (ph_value){option, option->type == PH_OPTION_PATH && *text ? ph_path_from_user(text) : ph_strdup(text), source};
}

int ph_args_add(ph_args *args, const ph_option *option, const char *text, const char *source, const char *as,
                ph_error *error) {
    int status = ph_option_check(option, text, as, error);
    if (!status)
        append(args, option, text, source);
    return status;
}

static bool is_wanted(const ph_value *value, const ph_option *option, const char *source) {
    return value->option == option && (!source || strcmp(value->source, source) == 0);
}

void ph_args_inherit(ph_args *args, const ph_option *const *options, const ph_args *from, const char *source) {
    for (; *options; options++) {
        bool is_open = !ph_args_value(args, *options);
        for (size_t i = 0; is_open && i < from->value_count; i++)
            if (is_wanted(&from->values[i], *options, source))
                append(args, *options, from->values[i].text, from->values[i].source);
    }
}

void ph_args_default(ph_args *args, const ph_option *const *options) {
    for (; *options; options++)
        if ((*options)->fallback && !ph_args_value(args, *options))
            append(args, *options, (*options)->fallback, "default");
}

static int read_value(ph_args *args, const ph_option *option, const char *key, const json_t *value, ph_error *error) {
    if (!value || json_is_null(value) || (json_is_string(value) && !json_string_length(value)))
        return 0;
    if (json_is_object(value) || json_is_array(value))
        return ph_fail(error, PH_ERR_USAGE, "%s must be a text, a number, true or false.", key);
    char *copy = json_is_string(value) ? ph_strdup(json_string_value(value)) : json_dumps(value, JSON_ENCODE_ANY);
    int status;
    if (option->type == PH_OPTION_PATH && *copy != '~' && !ph_path_is_absolute(copy)) {
        char *home = ph_path_from_user("~"), *example = ph_path_join(home, copy);
        status = ph_fail(error, PH_ERR_USAGE, "Give the whole path, such as %s.", example);
        free(example);
        free(home);
    } else {
        status = ph_args_add(args, option, copy, "flag", key, error);
    }
    free(copy);
    return status;
}

int ph_args_read_json(ph_args *args, const ph_option *const *options, const json_t *object, ph_error *error) {
    for (; *options; options++) {
        char key[PH_SETTING_NAME_BYTES];
        const json_t *value = json_object_get(object, ph_option_key(key, *options));
        int status = json_is_array(value) ? 0 : read_value(args, *options, key, value, error);
        for (size_t i = 0; !status && i < json_array_size(value); i++)
            status = read_value(args, *options, key, json_array_get(value, i), error);
        if (!status && (*options)->required && !ph_args_value(args, *options))
            status = ph_fail(error, PH_ERR_USAGE, "The %s is missing.", key);
        if (status)
            return ph_option_blame(*options, status, error);
    }
    return 0;
}

json_t *ph_args_json(const ph_args *args, const ph_option *const *options, const char *source) {
    json_t *object = json_object();
    for (; *options; options++) {
        char key[PH_SETTING_NAME_BYTES];
        json_t *list = json_array();
        for (size_t i = 0; i < args->value_count; i++)
            if (is_wanted(&args->values[i], *options, source))
                json_array_append_new(list, ph_json_text(args->values[i].text));
        if (json_array_size(list))
            json_object_set(object, ph_option_key(key, *options),
                            json_array_size(list) == 1 ? json_array_get(list, 0) : list);
        json_decref(list);
    }
    return object;
}

const ph_value *ph_args_value(const ph_args *args, const ph_option *option) {
    for (size_t i = args->value_count; i-- > 0;)
        if (args->values[i].option == option)
            return &args->values[i];
    return NULL;
}

const char *ph_args_text(const ph_args *args, const ph_option *option) {
    const ph_value *value = ph_args_value(args, option);
    return value && *value->text ? value->text : NULL;
}

bool ph_args_switch(const ph_args *args, const ph_option *option) {
    const char *text = ph_args_text(args, option);
    bool truth;
    return text && ph_text_bool(text, &truth) && truth;
}

uint64_t ph_args_number(const ph_args *args, const ph_option *option) {
    const char *text = ph_args_text(args, option);
    return text ? ph_option_number(option, text) : 0;
}

const char *ph_args_nth(const ph_args *args, const ph_option *option, size_t index) {
    for (size_t i = 0; i < args->value_count; i++)
        if (args->values[i].option == option && index-- == 0)
            return args->values[i].text;
    return NULL;
}
