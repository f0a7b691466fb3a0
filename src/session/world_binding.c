#include "session/world_binding.h"

#include "wire/member_status.h"

#define FORMAT 1

static ph_buf signed_range(ph_bytes terms) {
    ph_buf range = {0};
    ph_buf_printf(&range, "porthole charter\n");
    ph_buf_put(&range, terms.data, terms.len);
    return range;
}

void ph_world_binding_sign(ph_world_binding *binding, const ph_keypair *founder) {
    memcpy(binding->founder, founder->public_key, PH_KEY_BYTES);
    binding->code = ph_code_found(binding->founder, binding->seed);
    ph_world_binding_port ports[PH_MAX_SHARES];
    for (size_t i = 0; i < binding->ports.count; i++)
        ports[i] = (ph_world_binding_port){.udp = binding->ports.items[i].udp, .port = binding->ports.items[i].port};
    ph_buf terms = {0};
    ph_tlv_encode(&terms, ph_world_binding_terms_schema(),
                  &(ph_world_binding_terms){.format = FORMAT,
                                            .founder = binding->founder,
                                            .seed = {binding->seed, sizeof binding->seed},
                                            .world_identity = ph_statement_bytes(&binding->world.identity),
                                            .serial = binding->serial,
                                            .ports = {ports, binding->ports.count},
                                            .game = ph_text_bytes(binding->game)});
    ph_buf range = signed_range(ph_buf_bytes(&terms));
    memcpy(binding->bytes, terms.data, terms.len);
    ph_sign(binding->bytes + terms.len, ph_buf_bytes(&range), founder);
    binding->len = terms.len + PH_SIGNATURE_BYTES;
    ph_buf_free(&range);
    ph_buf_free(&terms);
}

static int take_terms(ph_world_binding *binding, const ph_world_binding_terms *terms) {
    ph_buf range = signed_range(terms->raw);
    bool is_signed = ph_verify(terms->raw.data + terms->raw.len, ph_buf_bytes(&range), terms->founder);
    ph_buf_free(&range);
    if (is_signed && terms->format > FORMAT)
        return PH_ERR_TOO_NEW;
    if (!is_signed || terms->seed.len != sizeof binding->seed || terms->ports.count > PH_MAX_SHARES ||
        !ph_world_decode(&binding->world, terms->world_identity))
        return PH_ERR_MALFORMED;
    memcpy(binding->founder, terms->founder, PH_KEY_BYTES);
    memcpy(binding->seed, terms->seed.data, sizeof binding->seed);
    binding->serial = terms->serial;
    ph_game_name_copy(binding->game, terms->game);
    binding->code = ph_code_found(binding->founder, binding->seed);
    binding->ports.count = terms->ports.count;
    for (size_t i = 0; i < terms->ports.count; i++) {
        const ph_world_binding_port *port = &terms->ports.items[i];
        binding->ports.items[i] = ph_share_local(port->udp, port->port, port->port);
    }
    return 0;
}

int ph_world_binding_open(ph_world_binding *binding, ph_bytes bytes) {
    if (bytes.len <= PH_SIGNATURE_BYTES || bytes.len > sizeof binding->bytes)
        return PH_ERR_MALFORMED;
    ph_world_binding_terms terms;
    ph_arena arena = {0};
    bool decoded = ph_tlv_decode(ph_world_binding_terms_schema(), &terms,
                                 (ph_bytes){bytes.data, bytes.len - PH_SIGNATURE_BYTES}, &arena);
    int result = decoded ? take_terms(binding, &terms) : PH_ERR_MALFORMED;
    ph_arena_free(&arena);
    memcpy(binding->bytes, bytes.data, bytes.len);
    binding->len = bytes.len;
    return result;
}
