/* Every small message that has a parser of its own: probes, paths, parity, signals, flows, the LAN search and beacons.
 */
#include "base/text.h"
#include "path/parity.h"
#include "path/resequencer.h"
#include "wire/beacon.h"
#include "wire/flow.h"
#include "wire/fragment.h"
#include "wire/lan.h"
#include "wire/packet.h"
#include "wire/probe.h"
#include "wire/punch.h"

#include <assert.h>

#define ROOM_ID "game-000000"

static void parse(ph_bytes datagram) {
    static const uint8_t key[32];
    char token[PH_PROBE_TOKEN_BYTES];
    uint8_t nonce[PH_LAN_NONCE_BYTES] = {0};
    ph_signal signal;
    ph_host_notice notice;
    ph_beacon beacon;
    ph_probe_parse_echo(datagram, token);
    ph_probe_parse_addr(datagram, token, &(ph_addr){0});
    ph_packet_tag(datagram);
    ph_packet_parse_header(datagram, &(ph_packet_header){0});
    ph_ping_parse(datagram, &(ph_direction){0}, &(ph_ping){0});
    ph_lan_search_parse(datagram, ROOM_ID, key, nonce, &(ph_lan_card){0});
    ph_lan_answer_parse(datagram, nonce, key, &(ph_lan_place){0});
    ph_parity_parse_header(datagram, &(ph_parity_header){0});
    ph_flow_assembly assembly = {0};
    ph_flow_assemble(&assembly, datagram, &(ph_flow_header){0}, &(ph_bytes){0});
    ph_flow_assembly_free(&assembly);
    assert(!ph_signal_parse(datagram, &signal) || signal.candidate_count <= PH_MAX_CANDIDATES);
    assert(!ph_host_notice_parse(datagram, &notice) || notice.port_count <= PH_MAX_SHARES);
    assert(!ph_beacon_parse(datagram, &beacon) || (beacon.port && ph_utf8_valid(ph_text_bytes(beacon.name))));
}

static void deliver(void *context PH_UNUSED, uint8_t generation PH_UNUSED, ph_bytes packet) {
    assert(packet.len > 0);
}

static void mend(ph_mender *mender, ph_resequencer *order, ph_bytes packet, uint64_t now_ms) {
    ph_packet_header header;
    ph_parity_header group;
    ph_mended mended[PH_PARITY_MAX_ROWS];
    ph_reader content = ph_reader_of(packet.data, packet.len);
    ph_read_bytes(&content, PH_PACKET_HEADER_BYTES);
    if (ph_packet_parse_header(packet, &header)) {
        ph_mender_keep(mender, &header, (ph_bytes){content.data, content.len});
        ph_resequencer_take(order, &header, (ph_bytes){content.data, content.len}, now_ms);
        assert(ph_resequencer_poll(order, now_ms) > now_ms);
    } else if (ph_parity_parse_header(packet, &group)) {
        for (size_t count = ph_mender_mend(mender, &group, (ph_bytes){content.data, content.len}, mended); count--;)
            assert(mended[count].content.len <= PH_PACKET_MAX_BYTES);
    }
}

/* Four bytes make a packet or a row of parity: its kind, its number, its length, and the time that has passed. */
static void mend_stream(ph_reader in) {
    uint8_t packet[PH_PACKET_MAX_BYTES];
    ph_mender mender = {0};
    ph_resequencer order = {.deliver = deliver};
    uint16_t newest = UINT16_MAX - 8;
    for (uint64_t now_ms = 1; in.len; now_ms += ph_read_be(&in, 1) % 64) {
        uint8_t kind = (uint8_t)ph_read_be(&in, 1);
        int step = (int)ph_read_be(&in, 1);
        size_t len = PH_PACKET_HEADER_BYTES + 1 + 6 * ph_read_be(&in, 1);
        len = PH_MIN(len, sizeof packet);
        uint16_t number = (uint16_t)(newest + (step < 240 ? step % 8 - 4 : (step - 248) * 500));
        memset(packet, kind & 0xf0, len);
        if (kind % 4) {
            ph_packet_put_header(packet, &(ph_direction){0},
                                 &(ph_packet_header){.number = newest = number, .may_wait = kind & 4});
        } else {
            ph_parity_put_header(packet, &(ph_direction){0},
                                 &(ph_parity_header){number, .count = kind / 16 + 1, .row = kind / 4 % 4});
        }
        mend(&mender, &order, (ph_bytes){packet, len}, now_ms);
        ph_resequencer_withhold_ack(&order, now_ms);
    }
    ph_mender_free(&mender);
    ph_resequencer_free(&order);
}

/* Three bytes make a piece: how many there are, which one it is and of which datagram, and what it lacks. */
static void assemble_pieces(ph_reader in) {
    uint8_t message[PH_FLOW_MAX_HEADER_BYTES + PH_FLOW_PIECE_BYTES + 1] = {0};
    ph_flow_assembly assembly = {0};
    while (in.len) {
        ph_flow_header header = {.pieces = (uint8_t)ph_read_be(&in, 1) % 66};
        uint64_t place = ph_read_be(&in, 1), lacks = ph_read_be(&in, 1);
        header.piece = (uint8_t)(header.pieces - place % 32);
        header.serial = (uint16_t)(place / 32);
        ph_flow_put_header(message, &header);
        ph_bytes whole, piece = {message, sizeof message - (lacks < 128 ? 1 : 8 * (lacks - 128))};
        assert(!ph_flow_assemble(&assembly, piece, &header, &whole) || whole.len <= PH_FLOW_MAX_BYTES);
    }
    ph_flow_assembly_free(&assembly);
}

/* Two bytes make a fragment: its first, and its length. */
static void assemble_fragments(ph_reader in) {
    uint8_t fragment[6 * UINT8_MAX] = {0};
    ph_fragment_assembly assembly = {0};
    while (in.len) {
        fragment[0] = (uint8_t)ph_read_be(&in, 1);
        ph_bytes whole = ph_fragment_assemble(&assembly, (ph_bytes){fragment, 6 * ph_read_be(&in, 1)});
        assert(whole.len <= PH_FRAGMENTED_MAX_BYTES);
    }
    ph_fragment_assembly_free(&assembly);
}

static void put_valid(ph_buf *out, unsigned sort) {
    static const uint8_t key[32], nonce[PH_LAN_NONCE_BYTES];
    uint8_t *at = ph_buf_reserve(out, PH_PACKET_MAX_BYTES);
    ph_lan_place place = {.server = "a", .card.port = sort / 8 % 2};
    switch (sort % 6) {
    case 0:
        ph_lan_search_put(at, nonce, ROOM_ID, key, &place.card);
        out->len = PH_LAN_DATAGRAM_BYTES;
        break;
    case 1:
        ph_lan_answer_put(at, nonce, key, &place);
        out->len = PH_LAN_DATAGRAM_BYTES;
        break;
    case 2:
        out->len = ph_ping_put(at, &(ph_direction){0}, &(ph_ping){.is_answer = sort & 8, .relay = sort & 16});
        break;
    case 3:
        ph_host_notice_put(out, &(ph_host_notice){.ports = {{.port = 1}}, .port_count = 1, .game = "game"});
        break;
    case 4:
        ph_signal_put(out, &(ph_signal){.type = sort & 8 ? PH_SIGNAL_OFFER : PH_SIGNAL_CANDIDATES});
        break;
    default:
        ph_beacon_put(out, "a world", 25565);
    }
}

/* Lays the input over a valid message, which it may also cut short or lengthen. */
static void parse_changed(ph_reader in) {
    ph_buf valid = {0};
    put_valid(&valid, (unsigned)ph_read_be(&in, 1));
    size_t at = ph_read_be(&in, 1) % (valid.len + 1), end = at + in.len;
    size_t len = in.len % 4 == 3 ? end : PH_MAX(end, valid.len);
    uint8_t *changed = memcpy(ph_alloc(len), valid.data, PH_MIN(len, valid.len));
    memcpy(changed + at, in.data, in.len);
    parse((ph_bytes){changed, len});
    free(changed);
    ph_buf_free(&valid);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static void (*const shapes[])(ph_reader) = {mend_stream, assemble_pieces, assemble_fragments, parse_changed};
    parse((ph_bytes){data, size});
    if (size > 2)
        shapes[data[0] % PH_COUNT(shapes)](ph_reader_of(data + 1, size - 1));
    return 0;
}
