/* Restores on disks and systems that are stood in for by faults at the boundary to the system. */
#include "os/fs.h"
#include "os/fs_path.h"
#include "support/saves.h"
#include "support/test.h"
#include "world/install.h"

#include <strings.h>

#define FIRST "a=1 gone=1 region/ region/r=1 "
#define SECOND "a=2 new/ new/n=2 region/ region/r=2 "

/* Leaves the second in the folder "w". */
static void make_two_versions(ph_head *first, ph_head *second) {
    saves_write("w/a", "1");
    saves_write("w/gone", "1");
    saves_write("w/region/r", "1");
    *first = saves_snapshot("w").head;
    ph_fs_remove(saves_path("w/gone"));
    saves_write("w/a", "2");
    saves_write("w/new/n", "2");
    saves_write("w/region/r", "2");
    *second = saves_snapshot("w").head;
}

static int changes_left, failures_left;

static int plain_disk(ph_fs_call call, const char *path PH_UNUSED) {
    return call == PH_FS_CALL_EXCHANGE || call == PH_FS_CALL_SYNC_FOLDER ? UV_EINVAL : 0;
}

static bool changes_names(ph_fs_call call) {
    return call == PH_FS_CALL_CREATE || call == PH_FS_CALL_RENAME || call == PH_FS_CALL_REMOVE;
}

/* A process that can change nothing more is as good as dead. */
static int dying(ph_fs_call call, const char *path) {
    return changes_names(call) && --changes_left < 0 ? UV_EACCES : plain_disk(call, path);
}

static int failing_once(ph_fs_call call, const char *path) {
    return changes_names(call) && changes_left-- == 0 ? UV_ENOSPC : plain_disk(call, path);
}

TEST(a_disk_with_no_exchange_and_no_folder_sync_is_restored_into) {
    ph_head first, second;
    ph_fs_injected.before = plain_disk;
    make_two_versions(&first, &second);
    assert_int_equal(saves_restore(&first, "w", NULL, NULL), 0);
    assert_string_equal(saves_describe("w"), FIRST);
}

static int recover(void) {
    ph_save save;
    ph_save_init(&save, saves_path("w"), "");
    int status = ph_install_recover(&save, NULL);
    ph_save_free(&save);
    return status;
}

TEST(a_kill_at_any_step_and_again_during_recovery_leaves_the_old_content_or_the_new) {
    ph_head first, second;
    make_two_versions(&first, &second);
    size_t olds = 0, news = 0;
    for (int steps = 0, finished = 0; !finished; steps++) {
        ph_fs_injected.before = dying;
        changes_left = steps;
        saves_restore(&first, "w", NULL, NULL);
        finished = changes_left >= 0;
        changes_left = steps % 9;
        recover();
        ph_fs_injected.before = plain_disk;
        assert_int_equal(recover(), 0);
        ph_marker marker;
        assert_int_equal(ph_marker_read(saves_path("w"), &marker, NULL), 0);
        bool is_new = ph_hash_equal(&marker.restored, &first.id);
        assert_string_equal(saves_describe("w"), is_new ? FIRST : SECOND);
        ++*(is_new ? &news : &olds);
        if (is_new)
            assert_int_equal(saves_restore(&second, "w", NULL, NULL), 0);
    }
    assert_true(olds > 10 && news > 3);
}

TEST(a_failure_at_any_step_leaves_the_folder_as_it_was_at_once) {
    ph_head first, second;
    make_two_versions(&first, &second);
    ph_fs_injected.before = failing_once;
    size_t failures = 0;
    for (int steps = 0, finished = 0; !finished; steps++) {
        changes_left = steps;
        int status = saves_restore(&first, "w", NULL, NULL);
        finished = changes_left >= 0;
        changes_left = -1;
        failures += status != 0;
        if (status) {
            assert_string_equal(saves_describe("w"), SECOND);
            continue;
        }
        assert_int_equal(recover(), 0); /* only the cleaning up can have failed */
        assert_string_equal(saves_describe("w"), FIRST);
        assert_int_equal(saves_restore(&second, "w", NULL, NULL), 0);
    }
    assert_true(failures > 10);
}

static int dying_before_the_marker(ph_fs_call call, const char *path) {
    changes_left &= !(call == PH_FS_CALL_RENAME && strcmp(ph_path_name(path), "marker") == 0);
    return changes_names(call) && !changes_left ? UV_EACCES : plain_disk(call, path);
}

TEST(play_in_a_half_restored_folder_is_kept_and_the_user_is_told) {
    ph_head first, second;
    ph_snapshot snapshot;
    ph_error error;
    make_two_versions(&first, &second);
    ph_fs_injected.before = dying_before_the_marker;
    changes_left = 1;
    assert_int_not_equal(saves_restore(&first, "w", NULL, NULL), 0);
    ph_fs_injected.before = NULL;
    uv_sleep(20); /* a tick of the file system's clock */
    saves_write("w/region/r", "played");
    ph_snapshot_options options = {.folder = saves_path("w"), .author = &saves_key};
    assert_int_equal(ph_snapshot_take(saves_store, &options, &snapshot, &error), PH_ERR_REFUSED);
    assert_non_null(strstr(error.message, "interrupted-"));
    assert_non_null(strstr(saves_describe("w"), "/region/r=played "));
    assert_false(saves_snapshot("w").created);
}

TEST(a_refused_restore_leaves_no_folder_behind) {
    ph_head twice = saves_version_with((const char *[]){"a", "a/b", NULL});
    assert_int_equal(saves_restore(&twice, "out/deep/w", NULL, NULL), PH_ERR_REFUSED);
    assert_false(ph_fs_exists(saves_path("out")));
}

/* As Windows and exFAT do, where they are not what the test runs on. */
static int folding_case(ph_fs_call call, const char *path) {
    if (call != PH_FS_CALL_CREATE)
        return plain_disk(call, path);
    char *parent = ph_path_parent(path);
    ph_fs_listing listing;
    int cause = 0;
    ph_fs_list(parent, &listing);
    for (size_t i = 0; i < listing.count; i++)
        cause = strcasecmp(listing.names[i], ph_path_name(path)) == 0 ? UV_EEXIST : cause;
    ph_fs_listing_free(&listing);
    free(parent);
    return cause;
}

TEST(names_that_windows_cannot_hold_stay_inside_and_come_back_whole) {
    static const char *const names[] = {
        "..\\x",  "C:x",    "a:b",    "aux.txt", "COM1 .log", "dot.", "space ",      "Readme",
        "README", "readme", "Data/a", "data/a",  "nul/x",     "ok",   "a/..\\..\\y", ".porthole-world.journal",
        NULL};
    ph_head theirs = saves_version_with(names);
    ph_restored restored;
    ph_path_rules_here = PH_PATHS_WINDOWS;
    ph_fs_injected.before = folding_case;
    assert_int_equal(saves_restore(&theirs, "in/w", &restored, NULL), 0);
    assert_int_equal(restored.substitutes, 13);
    ph_fs_listing beside;
    ph_fs_list(saves_path("in"), &beside);
    assert_int_equal(beside.count, 1);
    ph_fs_listing_free(&beside);
    assert_false(saves_snapshot("in/w").created);
    saves_write("in/w/ok", "played");
    assert_int_equal(saves_snapshot("in/w").head.files, theirs.files);
    saves_write("in/w/ok", "ok");
    ph_head back = saves_snapshot("in/w").head;
    assert_memory_equal(&back.content, &theirs.content, PH_HASH_BYTES);
}

static int scanner(ph_fs_call call, const char *path) {
    bool is_held = path && strcmp(ph_path_name(path), "a") == 0 && call != PH_FS_CALL_STAT;
    if (is_held && failures_left++ % 3 != 2)
        return call == PH_FS_CALL_RENAME ? UV_EPERM : UV_EBUSY;
    return plain_disk(call, path);
}

TEST(a_file_that_a_scanner_holds_for_a_moment_is_waited_for) {
    ph_head first, second;
    make_two_versions(&first, &second);
    ph_fs_injected.before = scanner;
    failures_left = 0;
    assert_int_equal(saves_restore(&first, "w", NULL, NULL), 0);
    assert_true(failures_left >= 9);
    assert_string_equal(saves_describe("w"), FIRST);
}

static void frozen_times(ph_fs_info *info) {
    if (info->kind == PH_FS_FILE)
        *info = (ph_fs_info){.kind = PH_FS_FILE, .size = info->size, .modified_ns = 1, .changed_ns = 1, .inode = 1};
}

TEST(a_change_is_noticed_although_the_files_times_are_late) {
    ph_fs_injected = (ph_fs_faults){.after_stat = frozen_times, .times_lag = true};
    saves_write("w/region", "old");
    saves_snapshot("w");
    assert_false(saves_snapshot("w").created);
    saves_write("w/region", "new");
    ph_snapshot changed = saves_snapshot("w");
    assert_true(changed.created);
    assert_int_equal(saves_restore(&changed.head, "out", NULL, NULL), 0);
    assert_string_equal(saves_describe("out"), "region=new ");
}

static void no_permissions(ph_fs_info *info) {
    info->permissions = 0666;
}

TEST(a_script_can_still_be_run_after_a_stay_on_a_disk_without_permissions) {
    ph_fs_info info;
    saves_write("w/start.sh", "go");
    ph_fs_set_permissions(saves_path("w/start.sh"), 0755);
    ph_fs_stat(saves_path("w/start.sh"), &info);
    if (!(info.permissions & 0100))
        skip();
    ph_head first = saves_snapshot("w").head;
    ph_fs_injected.after_stat = no_permissions;
    assert_int_equal(saves_restore(&first, "windows", NULL, NULL), 0);
    saves_write("windows/level", "played");
    ph_head second = saves_snapshot("windows").head;
    ph_fs_injected.after_stat = NULL;
    assert_int_equal(saves_restore(&second, "linux", NULL, NULL), 0);
    assert_true(ph_fs_stat(saves_path("linux/start.sh"), &info) == 0 && info.permissions & 0100);
    assert_true(ph_fs_stat(saves_path("linux/level"), &info) == 0 && !(info.permissions & 0100));
}

static int edit(void *context PH_UNUSED, const char *staged, const ph_head *head PH_UNUSED, bool *edited,
                ph_error *error PH_UNUSED) {
    char *path = ph_path_join(staged, "a");
    *edited = ph_fs_remove(path) == 0;
    free(path);
    return 0;
}

TEST(an_edit_made_while_restoring_is_no_change) {
    ph_head first, second;
    ph_restored restored;
    make_two_versions(&first, &second);
    ph_restore_options options = {.version = second.id, .folder = saves_path("mine"), .adapt = edit};
    assert_int_equal(ph_restore(saves_store, &options, &restored, NULL), 0);
    assert_false(ph_fs_exists(saves_path("mine/a")) || saves_snapshot("mine").created);
    saves_write("mine/b", "played");
    ph_snapshot played = saves_snapshot("mine");
    assert_true(played.created && ph_hash_equal(&played.head.parent, &second.id));
}

static int read_only(ph_fs_call call, const char *path PH_UNUSED) {
    return call == PH_FS_CALL_CREATE ? UV_EROFS : 0;
}

TEST(an_heir_learns_at_once_whether_its_folder_will_do) {
    saves_write("w/a", "1");
    saves_write("other/a", "1");
    ph_world world = saves_snapshot("w").world;
    assert_int_equal(ph_restore_check(saves_store, &world, saves_path("w"), NULL, NULL), 0);
    assert_int_equal(ph_restore_check(saves_store, &world, saves_path("new/deep"), NULL, NULL), 0);
    assert_false(ph_fs_exists(saves_path("new")));
    assert_int_equal(ph_restore_check(saves_store, &world, saves_path("other"), NULL, NULL), PH_ERR_NOT_EMPTY);
    assert_int_equal(ph_restore_check(saves_store, &world, saves_path("other"), (const char *[]){"a", NULL}, NULL), 0);
    ph_fs_injected.before = read_only;
    assert_int_equal(ph_restore_check(saves_store, &world, saves_path("w"), NULL, NULL), PH_ERR_IO);
}

TEST(a_running_room_never_changes_its_world) {
    ph_snapshot snapshot;
    saves_write("w/a", "1");
    saves_write("other/a", "other");
    ph_head first = saves_snapshot("w").head;
    saves_snapshot("other");
    ph_fs_remove_tree(saves_path("w"));
    saves_write("w/a", "2");
    ph_snapshot_options options = {.folder = saves_path("w"), .author = &saves_key, .world = &first.world};
    assert_int_equal(ph_snapshot_take(saves_store, &options, &snapshot, NULL), 0);
    assert_true(ph_hash_equal(&snapshot.head.parent, &first.id));
    ph_fs_remove_tree(saves_path("w"));
    assert_int_equal(ph_fs_copy_tree(saves_path("other"), saves_path("w")), 0);
    assert_int_equal(ph_snapshot_take(saves_store, &options, &snapshot, NULL), PH_ERR_REFUSED);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SAVES_TEST(a_disk_with_no_exchange_and_no_folder_sync_is_restored_into),
        SAVES_TEST(a_kill_at_any_step_and_again_during_recovery_leaves_the_old_content_or_the_new),
        SAVES_TEST(a_failure_at_any_step_leaves_the_folder_as_it_was_at_once),
        SAVES_TEST(play_in_a_half_restored_folder_is_kept_and_the_user_is_told),
        SAVES_TEST(a_refused_restore_leaves_no_folder_behind),
        SAVES_TEST(names_that_windows_cannot_hold_stay_inside_and_come_back_whole),
        SAVES_TEST(a_file_that_a_scanner_holds_for_a_moment_is_waited_for),
        SAVES_TEST(a_change_is_noticed_although_the_files_times_are_late),
        SAVES_TEST(a_script_can_still_be_run_after_a_stay_on_a_disk_without_permissions),
        SAVES_TEST(an_edit_made_while_restoring_is_no_change),
        SAVES_TEST(an_heir_learns_at_once_whether_its_folder_will_do),
        SAVES_TEST(a_running_room_never_changes_its_world),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
