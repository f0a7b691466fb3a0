#include "games/recipe.h"

#include "base/text.h"
#include "config/config_file.h"
#include "games/places.h"

#include <stdio.h>

typedef enum { TEXT, SWITCH, LIST, PLACES, PORTS } key_type;

#define KEY(name, type)                                                                                                \
    { #name, type, offsetof(ph_recipe, name) }

static const struct key {
    const char *name;
    key_type type;
    size_t offset;
} keys[] = {
    KEY(title, TEXT),
    KEY(connect, TEXT),
    KEY(install, TEXT),
    KEY(aliases, LIST),
    KEY(ports, PORTS),
    KEY(tried, SWITCH),
    KEY(open_to_lan, SWITCH),
    KEY(saves, PLACES),
    KEY(recognise, LIST),
    KEY(extensions, LIST),
    KEY(companions, LIST),
    KEY(ignore, LIST),
    KEY(exclude, LIST),
    KEY(picture, TEXT),
    KEY(copy_into, TEXT),
    KEY(programs, PLACES),
    KEY(runners, PLACES),
    KEY(arguments, LIST),
    KEY(fallback_programs, PLACES),
    KEY(fallback_arguments, LIST),
    KEY(environment, LIST),
    KEY(working_folder, TEXT),
    KEY(settings_file, TEXT),
    KEY(settings, TEXT),
    KEY(flush, LIST),
    KEY(resume, LIST),
    KEY(saves_into, PLACES),
    KEY(stop, TEXT),
    KEY(failure, TEXT),
};

static void *member(ph_recipe *recipe, const struct key *key) {
    return (char *)recipe + key->offset;
}

static int check_item(const struct key *key, const char *item, ph_shares *shares, ph_error *error) {
    static const ph_variable later[] = {{"beside", NULL}, {"work", NULL}, {0}};
    if (key->type == PLACES && !ph_places_is_pattern(item, later))
        return ph_fail(error, PH_ERR_BAD_CONFIG, "\"%s\" must be a whole path, or start with a place such as {home}.",
                       item);
    if (key->offset == offsetof(ph_recipe, saves_into) && (strncmp(item, "{work}/", 7) != 0 || strstr(item, "..")))
        return ph_fail(error, PH_ERR_BAD_CONFIG, "\"%s\" must be inside {work}, since such files are removed.", item);
    return key->type == PORTS ? ph_shares_add(shares, item, error) : 0;
}

static int set_key(ph_recipe *recipe, const struct key *key, const ph_toml *entry, ph_error *error) {
    if (key->type == SWITCH)
        return !entry->is_array && ph_text_bool(entry->items[0], member(recipe, key))
                   ? 0
                   : ph_fail(error, PH_ERR_BAD_CONFIG, "%s must be true or false.", key->name);
    if (key->type == TEXT && entry->is_array)
        return ph_fail(error, PH_ERR_BAD_CONFIG, "%s must be one text, not a list.", key->name);
    if (key->type == TEXT) {
        char **text = member(recipe, key);
        free(*text);
        *text = *entry->items[0] ? ph_strdup(entry->items[0]) : NULL;
        return 0;
    }
    if (key->offset == offsetof(ph_recipe, arguments) && !entry->is_array && strchr(entry->items[0], ' '))
        return ph_fail(error, PH_ERR_BAD_CONFIG, "arguments must be a list, as in [\"--port\", \"{port}\"].");
    ph_texts *list = member(recipe, key);
    ph_shares shares = {0};
    int status = 0;
    ph_texts_free(list);
    for (size_t i = 0; i < entry->item_count && !(status = check_item(key, entry->items[i], &shares, error)); i++)
        ph_texts_add(list, entry->items[i]);
    return status;
}

typedef struct {
    ph_recipe *recipe;
    const char *system;
} reading;

static int take_entry(void *context, const ph_toml *entry, ph_error *error) {
    static const char *const systems[] = {"linux.", "windows.", "macos."};
    const reading *r = context;
    const char *name = entry->key;
    uint64_t format = 0;
    if (strcmp(name, "format") == 0) {
        if (entry->is_array || !ph_text_number(entry->items[0], UINT32_MAX, &format) || !format)
            return ph_fail(error, PH_ERR_BAD_CONFIG, "format must be %d.", PH_RECIPE_FORMAT);
        return format > PH_RECIPE_FORMAT ? ph_fail(error, PH_ERR_TOO_NEW, "this is for a later Porthole. Upgrade.") : 0;
    }
    for (size_t i = 0; i < PH_COUNT(systems) && name == entry->key; i++)
        name += strncmp(name, systems[i], strlen(systems[i])) == 0 ? strlen(systems[i]) : 0;
    bool applies = name == entry->key || strncmp(entry->key, r->system, strlen(r->system)) == 0;
    for (const struct key *key = keys; key < keys + PH_COUNT(keys); key++)
        if (strcmp(key->name, name) == 0)
            return applies ? set_key(r->recipe, key, entry, error) : 0;
    return ph_fail(error, PH_ERR_BAD_CONFIG, "a recipe has no key %s.", entry->key);
}

int ph_recipe_read(ph_recipe *recipe, const char *source, ph_bytes text, const char *system, ph_error *error) {
    int status = ph_config_text_read(source, text, take_entry, &(reading){recipe, system}, error);
    if (!recipe->title)
        recipe->title = ph_strdup(recipe->name);
    if (!status && !recipe->ports.count)
        return ph_fail(error, PH_ERR_BAD_CONFIG, "%s names no ports. Add a line such as ports = [\"7777/udp\"].",
                       source);
    return status;
}

void ph_recipe_free(ph_recipe *recipe) {
    for (const struct key *key = keys; key < keys + PH_COUNT(keys); key++) {
        if (key->type == TEXT)
            free(*(char **)member(recipe, key));
        else if (key->type != SWITCH)
            ph_texts_free(member(recipe, key));
    }
    free(recipe->fault);
}

ph_shares ph_recipe_shares(const ph_recipe *recipe) {
    ph_shares shares = {0};
    for (size_t i = 0; i < recipe->ports.count; i++)
        ph_shares_add(&shares, recipe->ports.items[i], NULL);
    return shares;
}

bool ph_recipe_shares_parent(const ph_recipe *recipe) {
    return recipe->recognise.count && recipe->companions.count;
}

char *ph_recipe_connect_text(const ph_recipe *recipe, const char *address, uint16_t port) {
    char number[8];
    snprintf(number, sizeof number, "%u", port);
    const ph_variable variables[] = {{"address", address}, {"port", number}, {0}};
    return recipe->connect ? ph_variables_fill(recipe->connect, variables) : NULL;
}
