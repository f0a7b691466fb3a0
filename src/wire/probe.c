#include "wire/probe.h"

#include <stdio.h>

ph_bytes ph_probe_put(uint8_t out[PH_PROBE_MAX_BYTES], const char *verb, const char *token) {
    return (ph_bytes){out, (size_t)snprintf((char *)out, PH_PROBE_MAX_BYTES, "%.5s %.32s", verb, token)};
}

ph_bytes ph_probe_put_echo(uint8_t out[PH_PROBE_MAX_BYTES], const char *token) {
    return ph_probe_put(out, "ECHO", token);
}

ph_bytes ph_probe_put_addr(uint8_t out[PH_PROBE_MAX_BYTES], const char *token, const ph_addr *seen) {
    char text[PH_ADDR_TEXT_BYTES];
    int len = snprintf((char *)out, PH_PROBE_MAX_BYTES, "ADDR %.32s %s", token, ph_addr_text(text, seen));
    return (ph_bytes){out, (size_t)len};
}

/* Takes a word and the white space after it. */
static bool read_word(ph_reader *reader, char *out, size_t out_bytes) {
    size_t len = 0;
    while (len < reader->len && reader->data[len] > ' ' && reader->data[len] < 0x7f)
        len++;
    if (len == 0 || len >= out_bytes)
        return false;
    ph_read_into(reader, out, len);
    out[len] = '\0';
    while (reader->len && (*reader->data == ' ' || *reader->data == '\r' || *reader->data == '\n'))
        ph_read_bytes(reader, 1);
    return true;
}

static bool read_start(ph_reader *reader, const char *verb, char token[PH_PROBE_TOKEN_BYTES]) {
    char word[6];
    return read_word(reader, word, sizeof word) && strcmp(word, verb) == 0 &&
           read_word(reader, token, PH_PROBE_TOKEN_BYTES);
}

bool ph_probe_parse(ph_bytes datagram, const char *verb, char token[PH_PROBE_TOKEN_BYTES]) {
    ph_reader reader = ph_reader_of(datagram.data, datagram.len);
    return read_start(&reader, verb, token) && reader.len == 0;
}

bool ph_probe_parse_echo(ph_bytes datagram, char token[PH_PROBE_TOKEN_BYTES]) {
    return ph_probe_parse(datagram, "ECHO", token);
}

bool ph_probe_parse_addr(ph_bytes datagram, char token[PH_PROBE_TOKEN_BYTES], ph_addr *seen) {
    ph_reader reader = ph_reader_of(datagram.data, datagram.len);
    char text[PH_ADDR_TEXT_BYTES];
    return read_start(&reader, "ADDR", token) && read_word(&reader, text, sizeof text) && reader.len == 0 &&
           ph_addr_parse(seen, text, 0) && ph_addr_port(seen) != 0;
}
