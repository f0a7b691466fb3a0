/* A game that writes whenever it is not paused, driven from the calls that a snapshot makes to the system. */
#include "os/file.h"
#include "os/fs.h"
#include "support/saves.h"
#include "support/test.h"

static struct {
    uint64_t seed;
    ph_buf save, at_pause;
    char *path;
    bool paused, writing;
    unsigned pauses;
} game;

/* Scattered records, and at times the file grows or is cut short. */
static void play(void) {
    size_t was = game.save.len,
           len = test_random_below(&game.seed, 4) ? was : test_random_below(&game.seed, 600000) + 1;
    if (len > was)
        test_random_bytes(&game.seed, ph_buf_reserve(&game.save, len - was), len - was);
    game.save.len = len;
    for (int record = 0; record < 3; record++)
        game.save.data[test_random_below(&game.seed, len)] += 1;
    game.writing = true;
    assert_int_equal(ph_file_replace(game.path, ph_buf_bytes(&game.save), NULL), 0);
    game.writing = false;
}

static int play_on(ph_fs_call call, const char *path PH_UNUSED) {
    if (call == PH_FS_CALL_LIST && !game.paused && !game.writing)
        play();
    return 0;
}

static bool pause_game(void *context PH_UNUSED) {
    play();
    game.paused = true;
    game.pauses++;
    game.at_pause.len = 0;
    ph_buf_put(&game.at_pause, game.save.data, game.save.len);
    return true;
}

static void resume_game(void *context PH_UNUSED) {
    game.paused = false;
    play();
}

static void start_game(void) {
    game.seed = 1;
    game.pauses = 0;
    game.path = ph_strdup(saves_path("w/map"));
    test_random_bytes(&game.seed, ph_buf_reserve(&game.save, 400000), 400000);
    game.save.len = 400000;
    play();
}

static void end_game(void) {
    ph_buf_free(&game.save);
    ph_buf_free(&game.at_pause);
    free(game.path);
}

static void assert_holds(const ph_head *head, const ph_buf *expected) {
    ph_buf restored = {0};
    assert_int_equal(ph_fs_remove_tree(saves_path("out")), 0);
    assert_int_equal(saves_restore(head, "out", NULL, NULL), 0);
    assert_int_equal(ph_file_read(saves_path("out/map"), 1 << 20, &restored, NULL), 0);
    assert_true(ph_bytes_equal(ph_buf_bytes(&restored), ph_buf_bytes(expected)));
    assert_false(saves_snapshot("out").created); /* it is cut as any other reading would cut it */
    ph_buf_free(&restored);
}

TEST(a_version_is_the_save_as_it_was_in_the_pause_whatever_is_written_before_and_after) {
    start_game();
    for (unsigned round = 1; round <= 20; round++) {
        ph_snapshot snapshot;
        ph_snapshot_options options = {
            .folder = saves_path("w"), .author = &saves_key, .pause = pause_game, .resume = resume_game};
        ph_fs_injected.before = play_on;
        assert_int_equal(ph_snapshot_take(saves_store, &options, &snapshot, NULL), 0);
        ph_fs_injected.before = NULL;
        assert_int_equal(game.pauses, round);
        assert_holds(&snapshot.head, &game.at_pause);
    }
    end_game();
}

TEST(what_the_last_snapshot_read_hides_no_change_even_where_another_came_between) {
    ph_tree last_read = {0};
    start_game();
    for (unsigned round = 1; round <= 24; round++) {
        ph_snapshot snapshot;
        ph_snapshot_options options = {
            .folder = saves_path("w"), .author = &saves_key, .last_read = round % 4 ? &last_read : NULL};
        play();
        assert_int_equal(ph_snapshot_take(saves_store, &options, &snapshot, NULL), 0);
        assert_true(snapshot.created);
        assert_non_null(ph_entry_fingerprints(&last_read.at[last_read.count - 1]));
        if (round % 3 == 0) /* the others leave the store's memory of the folder as it is */
            assert_holds(&snapshot.head, &game.save);
    }
    ph_tree_free(&last_read);
    end_game();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SAVES_TEST(a_version_is_the_save_as_it_was_in_the_pause_whatever_is_written_before_and_after),
        SAVES_TEST(what_the_last_snapshot_read_hides_no_change_even_where_another_came_between),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
