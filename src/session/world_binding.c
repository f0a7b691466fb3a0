#include "session/world_binding.h"

#include "wire/member_status.h"

#define FORMAT 1

static ph_buf signed_range(ph_bytes terms) {
    ph_buf range = {0};
    ph_buf_printf(&range, "porthole charter\n");
    ph_buf_put(&range, terms.data, terms.len);
    return range;
}

void ph_charter_sign(ph_charter *charter, const ph_keypair *founder) {
    memcpy(charter->founder, founder->public_key, PH_KEY_BYTES);
    charter->code = ph_code_found(charter->founder, charter->seed);
    ph_charter_port ports[PH_MAX_SHARES];
    for (size_t i = 0; i < charter->ports.count; i++)
        ports[i] = (ph_charter_port){.udp = charter->ports.items[i].udp, .port = charter->ports.items[i].port};
    ph_buf terms = {0};
    ph_tlv_encode(&terms, ph_charter_terms_schema(),
                  &(ph_charter_terms){.format = FORMAT,
                                      .founder = charter->founder,
                                      .seed = {charter->seed, sizeof charter->seed},
                                      .world_identity = ph_statement_bytes(&charter->world.identity),
                                      .serial = charter->serial,
                                      .ports = {ports, charter->ports.count}});
    ph_buf range = signed_range(ph_buf_bytes(&terms));
    memcpy(charter->bytes, terms.data, terms.len);
    ph_sign(charter->bytes + terms.len, ph_buf_bytes(&range), founder);
    charter->len = terms.len + PH_SIGNATURE_BYTES;
    ph_buf_free(&range);
    ph_buf_free(&terms);
}

static int take_terms(ph_charter *charter, const ph_charter_terms *terms) {
    ph_buf range = signed_range(terms->raw);
    bool is_signed = ph_verify(terms->raw.data + terms->raw.len, ph_buf_bytes(&range), terms->founder);
    ph_buf_free(&range);
    if (is_signed && terms->format > FORMAT)
        return PH_ERR_TOO_NEW;
    if (!is_signed || terms->seed.len != sizeof charter->seed || terms->ports.count > PH_MAX_SHARES ||
        !ph_world_decode(&charter->world, terms->world_identity))
        return PH_ERR_MALFORMED;
    memcpy(charter->founder, terms->founder, PH_KEY_BYTES);
    memcpy(charter->seed, terms->seed.data, sizeof charter->seed);
    charter->serial = terms->serial;
    charter->code = ph_code_found(charter->founder, charter->seed);
    charter->ports.count = terms->ports.count;
    for (size_t i = 0; i < terms->ports.count; i++) {
        const ph_charter_port *port = &terms->ports.items[i];
        charter->ports.items[i] = ph_share_local(port->udp, port->port, port->port);
    }
    return 0;
}

int ph_charter_open(ph_charter *charter, ph_bytes bytes) {
    if (bytes.len <= PH_SIGNATURE_BYTES || bytes.len > sizeof charter->bytes)
        return PH_ERR_MALFORMED;
    ph_charter_terms terms;
    ph_arena arena = {0};
    bool decoded = ph_tlv_decode(ph_charter_terms_schema(), &terms,
                                 (ph_bytes){bytes.data, bytes.len - PH_SIGNATURE_BYTES}, &arena);
    int result = decoded ? take_terms(charter, &terms) : PH_ERR_MALFORMED;
    ph_arena_free(&arena);
    memcpy(charter->bytes, bytes.data, bytes.len);
    charter->len = bytes.len;
    return result;
}
