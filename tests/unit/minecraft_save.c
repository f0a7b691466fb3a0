#include "games/minecraft_save.h"
#include "games/nbt.h"
#include "os/file.h"
#include "os/fs.h"
#include "support/scratch.h"
#include "support/vectors.h"

static const struct {
    const char *version, *uuid;
} saves[] = {
    {"1.12.2", "11d0102c-4178-4953-9175-09bbd7d46264"},
    {"1.17.1", "28e48387-7d42-4fc5-aea5-f8ac93ab47ca"},
    {"1.20.1-no-regions", "28e48387-7d42-4fc5-aea5-f8ac93ab47ca"},
};

static ph_bytes recorded(size_t save, const char *name) {
    return vector_file(scratch_text("minecraft/%s/%s", saves[save].version, name));
}

static ph_bytes unpacked(ph_bytes packed) {
    ph_buf file = {0};
    assert_true(ph_nbt_unpack(packed, &file));
    return (ph_bytes){scratch_keep(file.data), file.len};
}

static ph_bytes packed(ph_bytes file) {
    ph_buf out = {0};
    ph_nbt_pack(file, &out);
    return (ph_bytes){scratch_keep(out.data), out.len};
}

static bool release(const char *folder, ph_minecraft_writer writer) {
    bool edited = false;
    assert_int_equal(ph_minecraft_release_owner(folder, writer, &edited, NULL), 0);
    return edited;
}

static ph_nbt_tag data_of(ph_bytes packed_level) {
    ph_nbt_tag root = ph_nbt_root(unpacked(packed_level)), data = ph_nbt_child(&root, "Data", PH_NBT_COMPOUND);
    assert_int_equal(data.type, PH_NBT_COMPOUND);
    return data;
}

static void assert_only_player_went(ph_bytes before, ph_bytes after) {
    ph_nbt_tag old = data_of(before), fresh = data_of(after), kept = {0};
    size_t went = 0;
    for (ph_nbt_tag tag = {0}; ph_nbt_next(&old, &tag);) {
        if (ph_bytes_equal(tag.name, ph_text_bytes("Player"))) {
            went += tag.whole.len;
            continue;
        }
        assert_true(ph_nbt_next(&fresh, &kept));
        assert_bytes_equal(kept.whole, tag.whole);
    }
    assert_true(went > 0);
    assert_int_equal(unpacked(after).len + went, unpacked(before).len);
}

TEST(the_owner_moves_to_the_file_that_the_game_would_have_written) {
    for (size_t i = 0; i < PH_COUNT(saves); i++) {
        const char *folder = scratch_folder(), *own = scratch_text("playerdata/%s.dat", saves[i].uuid);
        scratch_write(folder, "level.dat", recorded(i, "level.dat"));
        scratch_write(folder, "level.dat_old", recorded(i, "level.dat_old"));
        if (i)
            scratch_write(folder, own, recorded(0, "playerdata/11d0102c-4178-4953-9175-09bbd7d46264.dat")); /* stale */
        release(folder, PH_WRITTEN_BY_CLIENT);
        assert_bytes_equal(unpacked(scratch_read(folder, own)), unpacked(recorded(i, own)));
        assert_only_player_went(recorded(i, "level.dat"), scratch_read(folder, "level.dat"));
        assert_only_player_went(recorded(i, "level.dat_old"), scratch_read(folder, "level.dat_old"));
    }
}

TEST(what_needs_no_change_keeps_its_bytes) {
    const char *folder = scratch_folder(), *own = scratch_text("playerdata/%s.dat", saves[1].uuid);
    scratch_write(folder, "level.dat", recorded(1, "level.dat"));
    scratch_write(folder, own, recorded(1, own));
    release(folder, PH_WRITTEN_BY_CLIENT);
    assert_bytes_equal(scratch_read(folder, own), recorded(1, own));
    scratch_write(folder, own, ph_text_bytes("played on"));
    assert_false(release(folder, PH_WRITTEN_BY_CLIENT));
    assert_bytes_equal(scratch_read(folder, own), ph_text_bytes("played on"));
}

TEST(after_a_server_the_players_file_is_the_newer) {
    const char *folder = scratch_folder(), *own = scratch_text("playerdata/%s.dat", saves[1].uuid);
    scratch_write(folder, "level.dat", recorded(1, "level.dat"));
    scratch_write(folder, own, recorded(2, own));
    assert_true(release(folder, PH_WRITTEN_BY_SERVER));
    assert_bytes_equal(scratch_read(folder, own), recorded(2, own));
    assert_only_player_went(recorded(1, "level.dat"), scratch_read(folder, "level.dat"));
}

TEST(the_older_level_counts_where_the_newer_is_torn) {
    const char *folder = scratch_folder();
    ph_bytes torn = recorded(2, "level.dat");
    torn.len /= 2;
    scratch_write(folder, "level.dat", torn);
    scratch_write(folder, "level.dat_old", recorded(2, "level.dat_old"));
    release(folder, PH_WRITTEN_BY_CLIENT);
    assert_bytes_equal(scratch_read(folder, "level.dat"), torn);
    ph_nbt_tag data = data_of(recorded(2, "level.dat_old"));
    ph_nbt_tag own = ph_nbt_root(unpacked(scratch_read(folder, scratch_text("playerdata/%s.dat", saves[2].uuid))));
    assert_bytes_equal(own.value, ph_nbt_child(&data, "Player", PH_NBT_COMPOUND).value);
}

#define BYTES(literal) ((ph_bytes){(const uint8_t *)(literal), sizeof(literal) - 1})
#define LEVEL(data) "\12\0\0\12\0\4Data" data "\0\11\0\3fml\0\0\0\0\0\0"

TEST(later_saves_lose_the_owners_id_and_mods_keep_their_tags) {
    const char *folder = scratch_folder();
    scratch_write(folder, "level.dat",
                  packed(BYTES(LEVEL("\13\0\21singleplayer_uuid\0\0\0\4aaaabbbbccccdddd\10\0\11LevelName\0\2Hi"))));
    release(folder, PH_WRITTEN_BY_CLIENT);
    assert_bytes_equal(unpacked(scratch_read(folder, "level.dat")), BYTES(LEVEL("\10\0\11LevelName\0\2Hi")));
    assert_string_equal(scratch_keep(ph_minecraft_level_name(folder)), "Hi");
}

TEST(a_player_with_no_id_stays_where_it_is) {
    const char *folder = scratch_folder();
    ph_bytes level = packed(BYTES(LEVEL("\12\0\6Player\1\0\1x\1\0")));
    scratch_write(folder, "level.dat", level);
    release(folder, PH_WRITTEN_BY_CLIENT);
    assert_bytes_equal(scratch_read(folder, "level.dat"), level);
}

static bool nests(size_t depth) {
    ph_buf file = {0};
    for (size_t i = 0; i < depth; i++)
        ph_buf_put(&file, "\12\0\0", 3);
    for (size_t i = 0; i < depth; i++)
        ph_buf_put(&file, "", 1);
    return ph_nbt_root((ph_bytes){scratch_keep(file.data), file.len}).type;
}

TEST(depth_counts_and_size_are_bounded) {
    assert_true(nests(PH_NBT_MAX_DEPTH));
    assert_false(nests(PH_NBT_MAX_DEPTH + 1));
    assert_false(ph_nbt_root(BYTES("\12\0\0\11\0\0\0\177\377\377\377\0")).type); /* two billion of nothing */
    assert_false(ph_nbt_root(BYTES("\12\0\0\14\0\0\377\377\377\377\0")).type);
    ph_buf file = {0};
    ph_bytes bomb = packed((ph_bytes){scratch_keep(ph_alloc(PH_NBT_MAX_BYTES + 1)), PH_NBT_MAX_BYTES + 1});
    assert_false(ph_nbt_unpack(bomb, &file));
    ph_buf_free(&file);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_owner_moves_to_the_file_that_the_game_would_have_written),
        cmocka_unit_test(what_needs_no_change_keeps_its_bytes),
        cmocka_unit_test(after_a_server_the_players_file_is_the_newer),
        cmocka_unit_test(the_older_level_counts_where_the_newer_is_torn),
        cmocka_unit_test(later_saves_lose_the_owners_id_and_mods_keep_their_tags),
        cmocka_unit_test(a_player_with_no_id_stays_where_it_is),
        cmocka_unit_test(depth_counts_and_size_are_bounded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
