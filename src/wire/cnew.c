#include "wire/cnew.h"

ph_cnew_event ph_cnew_take(ph_cnew *reader, bool idle, ph_bytes *input, ph_bytes *data) {
    while (input->len) {
        *data = (ph_bytes){input->data, reader->payload_left ? PH_MIN(reader->payload_left, input->len) : 1};
        *input = (ph_bytes){input->data + data->len, input->len - data->len};
        if (reader->payload_left) {
            reader->payload_left -= (uint32_t)data->len;
            if (idle)
                continue;
            return PH_CNEW_DATA;
        }
        reader->word = reader->word << 8 | *data->data;
        if (++reader->word_bytes < 4)
            continue;
        reader->word_bytes = 0;
        if (idle && reader->word == PH_CNEW_OPEN_WORD)
            return PH_CNEW_OPEN;
        if (reader->word > PH_CNEW_MAX_PAYLOAD_BYTES)
            return PH_CNEW_TOO_LARGE;
        if (!idle && reader->word == 0)
            return PH_CNEW_END;
        reader->payload_left = reader->word;
    }
    return PH_CNEW_NOTHING;
}
