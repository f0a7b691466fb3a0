/* frp-sh's FRS1 frames into a stream, and its CNEW framing. */
#include "frp/frs1_stream.h"
#include "wire/cnew.h"

#include <assert.h>

static void discard(void *context PH_UNUSED, ph_bytes datagram) {
    assert(datagram.len <= PH_FRS1_MAX_BYTES);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static ph_frs1 stream;
    uint64_t now_ms = 1;
    ph_frs1_init(&stream, size % 2 ? "key" : NULL, discard, NULL, now_ms);
    for (ph_reader datagrams = ph_reader_of(data, size); datagrams.len && !datagrams.failed; now_ms += 100) {
        ph_frs1_frame frame;
        if (ph_frs1_parse(ph_read_sized(&datagrams, 1), &frame))
            ph_frs1_on_frame(&stream, &frame, now_ms);
        ph_frs1_poll(&stream, now_ms);
    }
    ph_frs1_free(&stream);
    ph_cnew reader = {0};
    ph_bytes input = {data, size}, part;
    bool idle = true;
    for (ph_cnew_event event; (event = ph_cnew_take(&reader, idle, &input, &part)) && event != PH_CNEW_TOO_LARGE;) {
        assert(event != PH_CNEW_DATA || (part.data >= data && part.data + part.len <= data + size));
        idle = event == PH_CNEW_END;
    }
    return 0;
}
