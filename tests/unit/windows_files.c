#include "os/file.h"
#include "os/file_lock.h"
#include "os/fs_native.h"
#include "os/win/system.h"
#include "support/scratch.h"
#include "support/test.h"

#include <sddl.h>

#define CONTENT ((ph_bytes){(const uint8_t *)"blocks", 6})

/* Wine takes a long path as it is, so what Windows needs is checked as text. */
TEST(a_long_path_gets_the_prefix) {
    const char *name = scratch_text("%0250d", 7);
    assert_null(ph_native_path("C:/saves/Valley"));
    assert_string_equal(ph_native_path(scratch_text("C:/saves/old/../%s/ü", name)),
                        scratch_text("\\\\?\\C:\\saves\\%s\\ü", name));
    assert_string_equal(ph_native_path(scratch_text("//nas/saves/%s", name)),
                        scratch_text("\\\\?\\UNC\\nas\\saves\\%s", name));
    const char *folder = scratch_folder(), *deep = scratch_text("%s/%s/level.dat", name, name);
    scratch_write(folder, deep, CONTENT);
    assert_memory_equal(scratch_read(folder, deep).data, CONTENT.data, CONTENT.len);
}

TEST(a_file_that_is_open_for_writing_is_read_but_its_times_are_not_trusted) {
    const char *folder = scratch_folder(), *path = scratch_text("%s/r.0.0.mca", folder);
    char name[PH_PROGRAM_NAME_BYTES];
    scratch_write(folder, "r.0.0.mca", CONTENT);
    assert_false(ph_fs_times_may_lag(path));
    assert_false(ph_fs_find_user(folder, &path, 1, name));
    HANDLE game = ph_win_open(path, GENERIC_WRITE, FILE_SHARE_READ, OPEN_EXISTING, 0);
    assert_true(ph_fs_times_may_lag(path));
    assert_true(ph_fs_find_user(folder, &path, 1, name));
    assert_int_equal(scratch_read(folder, "r.0.0.mca").len, CONTENT.len);
    CloseHandle(game);
    assert_false(ph_fs_times_may_lag(path));
}

static DWORD WINAPI close_soon(void *file) {
    Sleep(200);
    return !CloseHandle(file);
}

static void hold_briefly(const char *path) {
    HANDLE scanner = ph_win_open(path, GENERIC_READ, 0, OPEN_EXISTING, 0);
    assert_true(ph_file_is_locked(path));
    CloseHandle(CreateThread(NULL, 0, close_soon, scanner, 0, NULL));
}

TEST(a_file_that_a_scanner_holds_is_tried_again) {
    const char *folder = scratch_folder(), *path = scratch_text("%s/level.dat", folder);
    scratch_write(folder, "level.dat", CONTENT);
    hold_briefly(path);
    assert_int_equal(scratch_read(folder, "level.dat").len, CONTENT.len);
    hold_briefly(path);
    scratch_write(folder, "level.dat", CONTENT);
    hold_briefly(path);
    assert_int_equal(ph_fs_remove(path), 0);
}

TEST(a_slot_changes_its_kind_and_is_kept_when_it_cannot) {
    const char *path = scratch_text("%s/lock", scratch_folder());
    ph_file_lock *a, *b;
    assert_int_equal(ph_file_lock_open(&a, path, true), 0);
    assert_int_equal(ph_file_lock_open(&b, path, false), 0);
    assert_int_equal(ph_file_lock_take(a, 7, true), 0);
    assert_int_equal(ph_file_lock_take(b, 7, false), UV_EAGAIN);
    assert_int_equal(ph_file_lock_take(a, 7, false), 0);
    assert_int_equal(ph_file_lock_take(b, 7, false), 0);
    assert_int_equal(ph_file_lock_take(a, 7, true), UV_EAGAIN);
    assert_int_equal(ph_file_lock_take(b, 7, true), UV_EAGAIN);
    ph_file_lock_close(a);
    assert_int_equal(ph_file_lock_take(b, 7, true), 0);
    ph_file_lock_close(b);
}

static char *rights_given;

static BOOL WINAPI set_rights(const wchar_t *path PH_UNUSED, SECURITY_INFORMATION parts, PSECURITY_DESCRIPTOR rights) {
    return ConvertSecurityDescriptorToStringSecurityDescriptorA(rights, SDDL_REVISION_1, parts, &rights_given, NULL);
}

/* In place of the import, since Wine keeps no more of a file's rights than Linux's permissions can hold. */
BOOL(WINAPI *__imp_SetFileSecurityW)(const wchar_t *, SECURITY_INFORMATION, PSECURITY_DESCRIPTOR) = set_rights;

TEST(a_private_file_is_for_the_user_and_the_system_alone) {
    const char *path = scratch_text("%s/key", scratch_folder());
    ph_win_account user;
    char *sid = NULL;
    assert_true(ph_win_account_of(GetCurrentProcess(), &user) && ConvertSidToStringSidA(user.token.User.Sid, &sid));
    rights_given = NULL;
    assert_int_equal(ph_file_create(path, CONTENT, NULL), 0);
    assert_non_null(rights_given);
    assert_string_equal(rights_given, scratch_text("D:P(A;OICI;FA;;;%s)(A;OICI;FA;;;SY)", sid));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_long_path_gets_the_prefix),
        cmocka_unit_test(a_file_that_is_open_for_writing_is_read_but_its_times_are_not_trusted),
        cmocka_unit_test(a_file_that_a_scanner_holds_is_tried_again),
        cmocka_unit_test(a_slot_changes_its_kind_and_is_kept_when_it_cannot),
        cmocka_unit_test(a_private_file_is_for_the_user_and_the_system_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
