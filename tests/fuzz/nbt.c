#include "games/nbt.h"
#include "games/minecraft_save.h"

#include <assert.h>

static void check_split(ph_bytes file) {
    ph_minecraft_level parts, again = {0};
    if (ph_minecraft_level_split(file, &parts)) {
        bool sound = ph_minecraft_level_split(ph_buf_bytes(&parts.level), &again);
        assert(sound && !again.player.len && ph_bytes_equal(ph_buf_bytes(&again.level), ph_buf_bytes(&parts.level)));
        assert(!parts.player.len || ph_nbt_root(ph_buf_bytes(&parts.player)).whole.len == parts.player.len);
        assert(strspn(parts.uuid, "0123456789abcdef-") == strlen(parts.uuid));
    }
    ph_buf_free(&parts.level);
    ph_buf_free(&parts.player);
    ph_buf_free(&again.level);
    ph_buf_free(&again.player);
}

/* Named tags whose values are bytes of the input, and then zeros. */
static void put_tags(ph_buf *file, ph_reader in) {
    static const char *const names[] = {"UUID", "UUIDMost", "UUIDLeast", "Player", "singleplayer_uuid", "Data"};
    while (in.len) {
        uint64_t type = ph_read_be(&in, 1) % (PH_NBT_LONG_ARRAY + 2), shape = ph_read_be(&in, 1);
        ph_buf_put_be(file, 1, type);
        if (type == PH_NBT_END)
            continue;
        ph_buf_put_sized(file, 2, ph_text_bytes(names[shape % PH_COUNT(names)]));
        if (type == PH_NBT_INT_ARRAY)
            ph_buf_put_be(file, 4, shape / 32);
        ph_bytes value = ph_read_bytes(&in, PH_MIN(shape / 8 % 4, in.len));
        ph_buf_put(file, value.data, value.len);
        for (size_t len = value.len; len < shape / 32 * 4; len++)
            ph_buf_put_be(file, 1, 0);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const char start[] = "\12\0\0\12\0\4Data\12\0\6Player";
    ph_buf file = {0};
    check_split((ph_bytes){data, size});
    ph_buf_put(&file, start, sizeof start - 1); /* so that short inputs reach the player too */
    ph_buf_put(&file, data, size);
    ph_buf_put(&file, "\0\0\0", 3);
    check_split(ph_buf_bytes(&file));
    file.len = sizeof start - 1;
    put_tags(&file, ph_reader_of(data, size));
    ph_buf_put(&file, "\0\0\0", 3);
    check_split(ph_buf_bytes(&file));
    file.len = 0;
    if (ph_nbt_unpack((ph_bytes){data, size}, &file))
        check_split(ph_buf_bytes(&file));
    ph_buf_free(&file);
    return 0;
}
