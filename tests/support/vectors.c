#include "support/vectors.h"

#include "os/file.h"

#include <sodium.h>
#include <unistd.h>

/* Keeps the memory reachable, so that the leak checker is left with the product's. */
static void *keep(void *memory) {
    static ph_buf kept;
    ph_buf_put(&kept, &memory, sizeof memory);
    return memory;
}

ph_bytes vector_file(const char *name) {
    const char *folder = getenv("PORTHOLE_VECTORS");
    if (!folder)
        folder = VECTORS_DIR;
    if (access(folder, R_OK) != 0) {
        print_message("skipped: no vectors in %s\n", folder);
        skip();
    }
    ph_buf content = {0};
    ph_error error;
    if (ph_file_read(keep(ph_format("%s/%s", folder, name)), 64 << 20, &content, &error))
        fail_msg("%s", error.message);
    keep(content.data);
    return ph_buf_bytes(&content);
}

static json_t *parse(const void *text, size_t len) {
    json_t *json = json_loadb(text, len, JSON_ALLOW_NUL, NULL);
    assert_non_null(json);
    return json;
}

json_t *vector_json(const char *name) {
    ph_bytes text = vector_file(name);
    return keep(parse(text.data, text.len));
}

json_t *vector_lines(const char *name) {
    const char *text = (const char *)vector_file(name).data;
    json_t *lines = keep(json_array());
    for (size_t len; (len = strcspn(text, "\n")); text += len + (text[len] != 0))
        json_array_append_new(lines, parse(text, len));
    return lines;
}

const char *vector_text(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    if (!text)
        fail_msg("no text \"%s\" in the vector", key);
    return text ? text : "";
}

int64_t vector_number(const json_t *object, const char *key) {
    json_t *number = json_object_get(object, key);
    if (!json_is_integer(number) && !json_is_boolean(number))
        fail_msg("no number \"%s\" in the vector", key);
    return json_is_true(number) + json_integer_value(number);
}

ph_bytes vector_hex(const json_t *object, const char *key) {
    const char *text = vector_text(object, key);
    size_t digits = strlen(text), len = 0;
    uint8_t *bytes = keep(ph_alloc(digits / 2));
    assert_int_equal(sodium_hex2bin(bytes, digits / 2, text, digits, "-", &len, NULL), 0);
    return (ph_bytes){bytes, len};
}

ph_node_id vector_id(const json_t *object, const char *key) {
    ph_bytes bytes = vector_hex(object, key);
    ph_node_id id;
    assert_int_equal(bytes.len, sizeof id);
    memcpy(&id, bytes.data, sizeof id);
    return id;
}

ph_keypair vector_keypair(const json_t *object, const char *seed_key) {
    ph_bytes seed = vector_hex(object, seed_key);
    assert_int_equal(seed.len, 32);
    ph_keypair pair;
    ph_keypair_from_seed(&pair, seed.data);
    return pair;
}
