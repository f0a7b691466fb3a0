#include "config/config_file.h"
#include "base/text.h"
#include "os/file.h"

#include <assert.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

static int on_entry(void *context PH_UNUSED, const char *key, const char *value, ph_error *error PH_UNUSED) {
    assert(ph_utf8_valid(ph_text_bytes(key)) && ph_utf8_valid(ph_text_bytes(value)) && !strchr(value, '\n'));
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char path[32];
    int fd = memfd_create("config", 0);
    ph_fd_write(fd, data, size);
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    ph_config_file_read(path, on_entry, NULL, NULL);
    close(fd);
    return 0;
}
