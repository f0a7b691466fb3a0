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

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const char start[] = "\12\0\0\12\0\4Data\12\0\6Player";
    ph_buf file = {0};
    check_split((ph_bytes){data, size});
    ph_buf_put(&file, start, sizeof start - 1); /* so that short inputs reach the player too */
    ph_buf_put(&file, data, size);
    ph_buf_put(&file, "\0\0\0", 3);
    check_split(ph_buf_bytes(&file));
    file.len = 0;
    if (ph_nbt_unpack((ph_bytes){data, size}, &file))
        check_split(ph_buf_bytes(&file));
    ph_buf_free(&file);
    return 0;
}
