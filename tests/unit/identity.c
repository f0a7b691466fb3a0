#include "config/identity.h"
#include "os/file.h"
#include "os/fs.h"
#include "os/fs_path.h"
#include "support/scratch.h"
#include "support/test.h"

#include <stdio.h>

/* The first key of RFC 8032's examples. Later releases must go on reading this line. */
#define SEED "9d61b19deffd5a60ba844af492ec2cc44449c5697b326919703bac031cae7f60"
#define LINE "porthole-key 1 " SEED " d75a980182b10ab7d54bfed3c964073a0ee172f3daa62325af021a68f707511a"

static const char *path;

/* Also checks that the file is left as it was. */
static int load_from(ph_bytes content, ph_keypair *pair) {
    FILE *file = fopen(path, "wb");
    fwrite(content.data, 1, content.len, file);
    fclose(file);
    ph_error error;
    int status = ph_identity_load(pair, &error);
    assert_true(!status || strstr(error.message, path));
    ph_buf after = {0};
    assert_int_equal(ph_file_read(path, 1000, &after, NULL), 0);
    assert_true(ph_bytes_equal(ph_buf_bytes(&after), content));
    ph_buf_free(&after);
    return status;
}

TEST(made_once_and_for_the_user_alone) {
    ph_keypair first, second;
    ph_fs_info file;
    assert_int_equal(ph_identity_load(&first, NULL), 0);
    assert_int_equal(ph_identity_load(&second, NULL), 0);
    assert_memory_equal(&first, &second, sizeof first);
    assert_int_equal(ph_fs_stat(path, &file), 0);
    if (ph_path_rules_here == PH_PATHS_POSIX) /* windows_files.c has the other case */
        assert_int_equal(file.permissions, 0600);
}

TEST(read_as_an_editor_saved_it) {
    ph_keypair pair;
    assert_int_equal(load_from(ph_text_bytes("\xef\xbb\xbf" LINE "\r\n"), &pair), 0);
    assert_memory_equal(pair.public_key, "\xd7\x5a\x98\x01", 4);
}

TEST(damage_is_reported_and_never_repaired) {
    ph_keypair pair;
    char line[] = LINE;
    for (size_t len = 0; len < strlen(line); len++)
        assert_int_equal(load_from((ph_bytes){(const uint8_t *)line, len}, &pair), PH_ERR_DAMAGED);
    *strstr(line, SEED) = '8';
    assert_int_equal(load_from(ph_text_bytes(line), &pair), PH_ERR_DAMAGED);
    assert_int_equal(load_from(ph_text_bytes("porthole-key 2 something new"), &pair), PH_ERR_TOO_NEW);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(made_once_and_for_the_user_alone),
        cmocka_unit_test(read_as_an_editor_saved_it),
        cmocka_unit_test(damage_is_reported_and_never_repaired),
    };
    const char *folder = scratch_folder();
    path = scratch_text("%s/identity.key", folder);
    putenv((char *)scratch_text("PORTHOLE_HOME=%s", folder));
    return cmocka_run_group_tests(tests, NULL, NULL);
}
