#include "wire/flow.h"

enum { MAX_PIECES = (PH_FLOW_MAX_BYTES + PH_FLOW_PIECE_BYTES - 1) / PH_FLOW_PIECE_BYTES };

ph_bytes ph_flow_put_header(uint8_t out[PH_FLOW_MAX_HEADER_BYTES], const ph_flow_header *header) {
    ph_store_be(out, 2, header->port);
    ph_store_be(out + 2, 2, header->flow);
    out[4] = header->pieces;
    out[5] = header->piece;
    ph_store_be(out + 6, 2, header->serial);
    return (ph_bytes){out, header->pieces == 1 ? PH_FLOW_WHOLE_HEADER_BYTES : PH_FLOW_MAX_HEADER_BYTES};
}

static size_t slot_for(ph_flow_assembly *assembly, const ph_flow_header *header) {
    for (size_t i = 0; i < PH_COUNT(assembly->slots); i++) {
        const ph_flow_header *held = &assembly->slots[i].header;
        if (assembly->slots[i].missing && held->serial == header->serial && held->pieces == header->pieces &&
            held->flow == header->flow && held->port == header->port)
            return i;
    }
    size_t i = assembly->next++ % PH_COUNT(assembly->slots);
    assembly->slots[i].header = *header;
    assembly->slots[i].missing = (UINT64_C(1) << header->pieces) - 1;
    if (!assembly->slots[i].data)
        assembly->slots[i].data = ph_realloc(NULL, MAX_PIECES, PH_FLOW_PIECE_BYTES);
    return i;
}

/* A serial comes round again after 65,536 datagrams. By then its slot has long gone to another, since each datagram
 * that starts takes the next slot in turn. */
bool ph_flow_assemble(ph_flow_assembly *assembly, ph_bytes message, ph_flow_header *header, ph_bytes *datagram) {
    ph_reader in = ph_reader_of(message.data, message.len);
    *header = (ph_flow_header){.port = (uint16_t)ph_read_be(&in, 2)};
    header->flow = (uint16_t)ph_read_be(&in, 2);
    header->pieces = (uint8_t)ph_read_be(&in, 1);
    if (header->pieces == 1) {
        *datagram = (ph_bytes){in.data, in.len};
        return true;
    }
    header->piece = (uint8_t)ph_read_be(&in, 1);
    header->serial = (uint16_t)ph_read_be(&in, 2);
    bool last = header->piece + 1 == header->pieces;
    size_t at = (size_t)header->piece * PH_FLOW_PIECE_BYTES;
    if (in.failed || header->pieces > MAX_PIECES || header->piece >= header->pieces ||
        at + in.len > PH_FLOW_MAX_BYTES || (last ? in.len > PH_FLOW_PIECE_BYTES : in.len != PH_FLOW_PIECE_BYTES))
        return false;
    size_t i = slot_for(assembly, header);
    memcpy(assembly->slots[i].data + at, in.data, in.len);
    if (last)
        assembly->slots[i].len = at + in.len;
    assembly->slots[i].missing &= ~(UINT64_C(1) << header->piece);
    *datagram = (ph_bytes){assembly->slots[i].data, assembly->slots[i].len};
    return !assembly->slots[i].missing;
}

void ph_flow_assembly_free(ph_flow_assembly *assembly) {
    for (size_t i = 0; i < PH_COUNT(assembly->slots); i++)
        free(assembly->slots[i].data);
    *assembly = (ph_flow_assembly){0};
}
