/* The frames between a member and its server, which carry the relay's packets too, and members' neighbours. */
#include "wire/room.h"
#include "wire/neighbours.h"

#include <assert.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    ph_bytes input = {data, size};
    ph_neighbours neighbours;
    if (ph_neighbours_parse(input, &neighbours))
        assert(neighbours.count <= PH_COUNT(neighbours.items));
    for (ph_room_frame frame = {0}; ph_room_frame_take(&input, &frame) == 1; frame = (ph_room_frame){0}) {
        ph_buf again = {0};
        ph_room_frame read = {0};
        ph_room_frame_put(&again, &frame);
        assert(ph_room_frame_take(&(ph_bytes){again.data, again.len}, &read) == 1 && read.type == frame.type);
        ph_buf_free(&again);
    }
    return 0;
}
