/* A greeted peer's frames into the router, in a room and among stock peers. The input is a run of: a kind, flags that
 * also advance the clock, and a body with its length. */
#include "support/mesh_net.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const uint8_t kinds[] = {19, 20, 21, 22, 23, 73, 74, 75, 24, 200};
    static mesh_net *nets[2];
    ph_reader input = ph_reader_of(data, size);
    bool stock = ph_read_be(&input, 1) & 1;
    mesh_net *net = nets[stock];
    if (!net) {
        net = nets[stock] = mesh_net_new(1);
        for (int i = 0; i < 2; i++)
            mesh_net_add(net, (ph_mesh_config){.style = stock ? &ph_mesh_with_nodera : &ph_mesh_in_room});
    }
    while (input.len && !input.failed) {
        if (!net->nodes[0].to[1].peer) {
            mesh_net_connect(net, 0, 1, true);
            mesh_net_run(net, 100);
            continue;
        }
        ph_buf frame = {0};
        ph_buf_put(&frame, "NDR2\0\2\0", 7);
        ph_buf_put_be(&frame, 1, kinds[ph_read_be(&input, 1) % PH_COUNT(kinds)]);
        uint64_t flags = ph_read_be(&input, 1);
        ph_buf_put_be(&frame, 2, flags);
        ph_buf_put_be(&frame, 8, 0);
        ph_buf_put_sized(&frame, 4, ph_read_sized(&input, 1));
        ph_mesh_receive(net->nodes[0].to[1].peer, ph_buf_bytes(&frame), net->now_ms);
        ph_buf_free(&frame);
        mesh_net_run(net, 1 + flags);
    }
    return 0;
}
