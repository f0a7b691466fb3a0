#include "session/code_seeds.h"

#include "base/text.h"
#include "os/file.h"
#include "os/home.h"

#include <sodium.h>
#include <stdio.h>

#define HEADING "porthole-code "
enum { FORMAT = 1, MAX_FILE_BYTES = 4096, NAME_HASH_BYTES = 8 };

static int load(const char *path, uint8_t seed[PH_FOUNDER_SEED_BYTES], ph_error *error) {
    ph_buf file = {0};
    int status = ph_file_read(path, MAX_FILE_BYTES, &file, error);
    char *rest = status ? NULL : strstr((char *)file.data, HEADING);
    unsigned long format = rest ? strtoul(rest + strlen(HEADING), &rest, 10) : 0;
    if (format > FORMAT)
        status = ph_fail(error, PH_ERR_TOO_NEW, "%s was written by a newer Porthole. Please upgrade.", path);
    else if (!status && !(format && ph_unhex(seed, PH_FOUNDER_SEED_BYTES, ph_text_trim(rest))))
        status =
            ph_fail_because(error, PH_ERR_DAMAGED, "unreadable_code", "%s, which holds your code, is damaged.", path);
    ph_buf_free(&file);
    return status;
}

static int seed_for(ph_bytes subject, bool renew, uint8_t seed[PH_FOUNDER_SEED_BYTES], ph_error *error) {
    uint8_t hash[PH_HASH_BYTES];
    char hex[2 * PH_FOUNDER_SEED_BYTES + 1], text[128];
    ph_sha256(hash, subject.data, subject.len);
    snprintf(text, sizeof text, "codes/%s", ph_hex(hex, hash, NAME_HASH_BYTES));
    char *path = ph_home_path(PH_HOME_DATA, text);
    int status = renew ? PH_ERR_NOT_FOUND : load(path, seed, error);
    if (status == PH_ERR_NOT_FOUND) {
        randombytes_buf(seed, PH_FOUNDER_SEED_BYTES);
        snprintf(text, sizeof text, HEADING "%d\n%s\n", FORMAT, ph_hex(hex, seed, PH_FOUNDER_SEED_BYTES));
        status = ph_file_replace(path, ph_text_bytes(text), error);
    }
    free(path);
    return status;
}

int ph_code_seed_for_ports(const ph_shares *shares, bool renew, uint8_t seed[PH_FOUNDER_SEED_BYTES], ph_error *error) {
    ph_buf subject = {0};
    ph_buf_printf(&subject, "ports");
    for (const ph_share *each = shares->items; each < shares->items + shares->count; each++) {
        char target[PH_ADDR_TEXT_BYTES];
        ph_buf_printf(&subject, " %s/%s", ph_addr_text(target, &each->target), ph_share_protocol(each));
    }
    int status = seed_for(ph_buf_bytes(&subject), renew, seed, error);
    ph_buf_free(&subject);
    return status;
}
