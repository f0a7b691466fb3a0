#include "wire/punch.h"

void ph_signal_put(ph_buf *out, const ph_signal *signal) {
    ph_buf_put_be(out, 1, signal->type);
    if (signal->type == PH_SIGNAL_CANDIDATES) {
        ph_buf_put_be(out, 1, signal->candidate_count);
        for (size_t i = 0; i < signal->candidate_count; i++)
            ph_buf_put_addr(out, &signal->candidates[i]);
        return;
    }
    ph_buf_put_be(out, 4, signal->round);
    if (signal->type == PH_SIGNAL_OFFER) {
        ph_buf_put_be(out, 1, signal->nat.kind);
        ph_buf_put_addr(out, &signal->nat.mapped);
        ph_buf_put_be(out, 2, signal->nat.step);
        ph_buf_put_be(out, 1, signal->searches);
    }
}

bool ph_signal_parse(ph_bytes message, ph_signal *signal) {
    ph_reader in = ph_reader_of(message.data, message.len);
    uint64_t type = ph_read_be(&in, 1);
    if (type < PH_SIGNAL_CANDIDATES || type > PH_SIGNAL_OPENED)
        return false;
    *signal = (ph_signal){.type = (ph_signal_type)type};
    if (type == PH_SIGNAL_CANDIDATES) {
        uint64_t count = ph_read_be(&in, 1);
        for (; signal->candidate_count < PH_MIN(count, PH_MAX_CANDIDATES); signal->candidate_count++)
            signal->candidates[signal->candidate_count] = ph_read_addr(&in);
        return !in.failed;
    }
    signal->round = (uint32_t)ph_read_be(&in, 4);
    if (type == PH_SIGNAL_OFFER) {
        uint64_t kind = ph_read_be(&in, 1);
        signal->nat.kind = kind <= PH_NAT_RANDOM ? (ph_nat_kind)kind : PH_NAT_BLOCKED;
        signal->nat.mapped = ph_read_addr(&in);
        signal->nat.step = (uint16_t)ph_read_be(&in, 2);
        signal->searches = ph_read_be(&in, 1) & 1;
    }
    return !in.failed;
}
