/* The frames between a member and its server, which carry the relay's packets too, and members' neighbours. */
#include "wire/room.h"
#include "wire/neighbours.h"

#include <assert.h>

static void take_frames(ph_bytes input) {
    static const uint8_t nonce[32];
    for (ph_room_frame frame = {0}; ph_room_frame_take(&input, &frame) == 1; frame = (ph_room_frame){0}) {
        ph_buf again = {0};
        ph_room_frame read = {0};
        ph_room_frame_put(&again, &frame);
        assert(ph_room_frame_take(&(ph_bytes){again.data, again.len}, &read) == 1 && read.type == frame.type);
        assert(frame.type != PH_ROOM_ENTER || !ph_room_enter_verify(&frame, nonce));
        ph_buf_free(&again);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    ph_neighbours neighbours;
    take_frames((ph_bytes){data, size});
    if (size < 2)
        return 0;
    /* Zeros after the input bring the long frames within reach of short inputs. */
    size_t len = PH_MIN(size - 1 + 2 * (size_t)data[0], UINT16_MAX);
    uint8_t *frame = ph_alloc(2 + len);
    ph_store_be(frame, 2, len);
    memcpy(frame + 2, data + 1, PH_MIN(size - 1, len));
    take_frames((ph_bytes){frame, 2 + len});
    if (ph_neighbours_parse((ph_bytes){frame + 2, len}, &neighbours))
        assert(neighbours.count <= PH_COUNT(neighbours.items));
    free(frame);
    return 0;
}
