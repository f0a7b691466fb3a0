#include "support/scratch.h"

#include "os/file.h"
#include "os/fs.h"
#include "support/test.h"

static char *root;

static void remove_root(void) {
    ph_fs_remove_tree(root);
}

void *scratch_keep(void *memory) {
    static ph_buf kept;
    ph_buf_put(&kept, &memory, sizeof memory);
    return memory;
}

const char *scratch_text(const char *format, ...) {
    va_list args;
    va_start(args, format);
    char *text = ph_vformat(format, args);
    va_end(args);
    return scratch_keep(text);
}

const char *scratch_folder(void) {
    static int count;
    if (!root) {
        char temporary[1024];
        size_t size = sizeof temporary;
        uv_fs_t request;
        assert_int_equal(uv_os_tmpdir(temporary, &size), 0);
        assert_int_equal(uv_fs_mkdtemp(NULL, &request, scratch_text("%s/porthole-XXXXXX", temporary), NULL), 0);
        assert_int_equal(ph_fs_real_path(request.path, &root), 0);
        uv_fs_req_cleanup(&request);
        atexit(remove_root);
    }
    const char *folder = scratch_text("%s/%d", root, ++count);
    assert_int_equal(ph_folder_make(folder, NULL), 0);
    return folder;
}

void scratch_write(const char *folder, const char *name, ph_bytes content) {
    assert_int_equal(ph_file_replace(scratch_text("%s/%s", folder, name), content, NULL), 0);
}

ph_bytes scratch_read(const char *folder, const char *name) {
    ph_buf content = {0};
    assert_int_equal(ph_file_read(scratch_text("%s/%s", folder, name), 64 << 20, &content, NULL), 0);
    return (ph_bytes){scratch_keep(content.data), content.len};
}
