/* The reader of settings and recipes. */
#include "config/toml.h"
#include "base/text.h"
#include "games/recipe.h"

#include <assert.h>

static void check_reads_back(const char *value) {
    ph_buf text = {0};
    ph_buf_printf(&text, "a = ");
    ph_toml_put_value(&text, value);
    ph_toml again;
    ph_toml_open(&again, ph_buf_bytes(&text));
    int status = ph_toml_next(&again, NULL);
    assert(!status && again.item_count == 1 && strcmp(again.items[0], value) == 0);
    ph_toml_free(&again);
    ph_buf_free(&text);
}

static void read_recipe(ph_bytes text) {
    ph_recipe recipe = {0};
    if (!ph_recipe_read(&recipe, "recipe", text, "linux", &(ph_error){0})) {
        assert(recipe.title && ph_recipe_shares(&recipe).count);
        free(ph_recipe_connect_text(&recipe, "127.0.0.1", 1));
    }
    ph_recipe_free(&recipe);
}

/* The input, as the value of a key of each type. */
static void read_as_value(ph_reader in) {
    static const char *const starts[] = {
        "format = ",         "connect = ",   "tried = ",          "ports = [",           "saves = [\"{home}",
        "linux.programs = ", "arguments = ", "[windows]\ntitle:", "saves_into = {work}/"};
    ph_buf text = {0};
    ph_buf_printf(&text, "ports = [1]\n%s", starts[ph_read_be(&in, 1) % PH_COUNT(starts)]);
    ph_buf_put(&text, in.data, in.len);
    read_recipe(ph_buf_bytes(&text));
    ph_buf_free(&text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    ph_toml toml;
    ph_toml_open(&toml, (ph_bytes){data, size});
    for (size_t passed = 0;; passed = toml.end) {
        int status = ph_toml_next(&toml, NULL);
        if (toml.kind == PH_TOML_END)
            break;
        assert(passed <= toml.start && toml.start < toml.end && toml.end <= size);
        for (size_t i = 0; !status && i < toml.item_count; i++) {
            assert(ph_utf8_valid(ph_text_bytes(toml.key)) && ph_utf8_valid(ph_text_bytes(toml.items[i])));
            check_reads_back(toml.items[i]);
        }
    }
    ph_toml_free(&toml);
    read_as_value(ph_reader_of(data, size));
    char *text = ph_memdup(data, size);
    if (ph_utf8_valid(ph_text_bytes(text)))
        check_reads_back(text);
    free(text);
    return 0;
}
