#include "wire/beacon.h"

#include "base/text.h"

#include <stdio.h>

#define MARK "[PORTHOLE]"
enum { READ_BYTES = 512, MAX_DIGITS = 5 };

void ph_beacon_put(ph_buf *out, const char *name, uint16_t port) {
    ph_buf_printf(out, "[MOTD]");
    /* The name is a peer's, and must not close its own field. */
    for (const char *c = name; *c; c++)
        ph_buf_put(out, *c == '[' ? "(" : *c == ']' ? ")" : c, 1);
    ph_buf_printf(out, "[/MOTD][AD]%u[/AD]" MARK, port);
}

static ph_bytes between(const char *text, const char *open, const char *close) {
    const char *start = strstr(text, open), *end = start ? strstr(start + strlen(open), close) : NULL;
    return end ? (ph_bytes){(const uint8_t *)start + strlen(open), (size_t)(end - start) - strlen(open)}
               : ph_text_bytes("");
}

bool ph_beacon_parse(ph_bytes datagram, ph_beacon *beacon) {
    char text[READ_BYTES + 1] = {0}, name[PH_LAN_TITLE_BYTES];
    if (datagram.len)
        memcpy(text, datagram.data, PH_MIN(datagram.len, READ_BYTES));
    ph_bytes digits = between(text, "[AD]", "[/AD]");
    unsigned long port = strtoul((const char *)digits.data, NULL, 10);
    if (digits.len > MAX_DIGITS || strspn((const char *)digits.data, "0123456789") != digits.len || !port ||
        port > UINT16_MAX)
        return false;
    *beacon = (ph_beacon){.port = (uint16_t)port, .is_ours = strstr(text, "[/AD]" MARK) != NULL};
    const char *given = ph_text_trim(ph_text_clean(name, sizeof name, between(text, "[MOTD]", "[/MOTD]")));
    if (*given)
        snprintf(beacon->name, sizeof beacon->name, "%s", given);
    else
        snprintf(beacon->name, sizeof beacon->name, "LAN world on %lu", port);
    return true;
}
