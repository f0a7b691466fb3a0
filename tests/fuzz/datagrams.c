/* Every small message that has a parser of its own: probes, paths, parity, signals, flows, the LAN search and beacons.
 */
#include "base/text.h"
#include "path/parity.h"
#include "path/resequencer.h"
#include "wire/beacon.h"
#include "wire/flow.h"
#include "wire/lan.h"
#include "wire/packet.h"
#include "wire/probe.h"
#include "wire/punch.h"

#include <assert.h>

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
    ph_lan_search_parse(datagram, "game-000000", key, nonce, &(ph_lan_card){0});
    ph_lan_answer_parse(datagram, nonce, key, &(ph_lan_place){0});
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

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    parse((ph_bytes){data, size});
    ph_flow_assembly assembly = {0};
    ph_mender mender = {0};
    ph_resequencer order = {.deliver = deliver};
    uint64_t now_ms = 1;
    for (ph_reader messages = ph_reader_of(data, size); messages.len && !messages.failed;) {
        ph_bytes whole, message = ph_read_sized(&messages, 2);
        mend(&mender, &order, message, now_ms++);
        assert(!ph_flow_assemble(&assembly, message, &(ph_flow_header){0}, &whole) || whole.len <= PH_FLOW_MAX_BYTES);
    }
    ph_mender_free(&mender);
    ph_resequencer_free(&order);
    ph_flow_assembly_free(&assembly);
    return 0;
}
