#include "wire/host_notice.h"

#include "base/text.h"

enum { HOSTING = 1 };

bool ph_game_name_copy(char out[PH_GAME_NAME_BYTES], ph_bytes name) {
    memset(out, 0, PH_GAME_NAME_BYTES);
    if (name.len && name.len < PH_GAME_NAME_BYTES)
        memcpy(out, name.data, name.len);
    if (strspn(out, "abcdefghijklmnopqrstuvwxyz0123456789-") != name.len)
        *out = 0;
    return *out;
}

void ph_host_notice_put(ph_buf *out, const ph_host_notice *hosting) {
    ph_buf_put_be(out, 1, HOSTING);
    ph_buf_put(out, hosting->founder_seed, sizeof hosting->founder_seed);
    ph_buf_put_be(out, 1, hosting->port_count);
    for (size_t i = 0; i < hosting->port_count; i++) {
        ph_buf_put_be(out, 1, hosting->ports[i].udp);
        ph_buf_put_be(out, 2, hosting->ports[i].port);
    }
    ph_buf_put_sized(out, 1, ph_text_bytes(hosting->lan_title));
    ph_buf_put_sized(out, 1, ph_text_bytes(hosting->game));
}

bool ph_host_notice_parse(ph_bytes message, ph_host_notice *hosting) {
    ph_reader reader = ph_reader_of(message.data, message.len);
    *hosting = (ph_host_notice){0};
    if (ph_read_be(&reader, 1) != HOSTING)
        return false;
    ph_read_into(&reader, hosting->founder_seed, sizeof hosting->founder_seed);
    hosting->port_count = ph_read_be(&reader, 1);
    if (hosting->port_count > PH_MAX_SHARES)
        return false;
    for (size_t i = 0; i < hosting->port_count; i++) {
        hosting->ports[i].udp = ph_read_be(&reader, 1) != 0;
        hosting->ports[i].port = (uint16_t)ph_read_be(&reader, 2);
        for (size_t j = 0; j < i; j++)
            reader.failed |=
                hosting->ports[j].udp == hosting->ports[i].udp && hosting->ports[j].port == hosting->ports[i].port;
        reader.failed |= hosting->ports[i].port == 0;
    }
    ph_text_clean(hosting->lan_title, sizeof hosting->lan_title, ph_read_sized(&reader, 1));
    if (reader.len)
        ph_game_name_copy(hosting->game, ph_read_sized(&reader, 1));
    return !reader.failed;
}
