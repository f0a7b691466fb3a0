/* A wide-area link between two network devices: a bottleneck rate each way, a drop-tail queue, random loss and delay.
 * Packet sockets stand in for netem and tap devices, which many kernels lack or keep from ordinary users.
 * usage: wire INNER OUTER ONE_WAY_MS LOSS_PERCENT DOWN_MBIT UP_MBIT QUEUE_MS JITTER_MS
 * Each frame comes up to JITTER_MS early or late, and so may overtake others. */
#include "support/test.h"

#include <arpa/inet.h>
#include <err.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <linux/virtio_net.h>
#include <net/if.h>
#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>

/* Frames wait out their delay in the kernel's receive ring, so a link holds at most SLOTS of them each way. */
enum { SLOTS = 8192, SLOT_BYTES = 2048, BLOCK_BYTES = 1 << 16, GONE = 0 };

typedef struct {
    int in, out;
    uint8_t *ring;
    unsigned oldest, newest;
    double bytes_per_s, busy_until;
    double due[SLOTS];
} lane;

static double delay_s, loss, queue_s, jitter_s;
static uint64_t seed = 1;

/* The clock that the kernel stamps frames with. */
static double now_s(void) {
    struct timespec t;
    clock_gettime(CLOCK_REALTIME, &t);
    return (double)t.tv_sec + (double)t.tv_nsec / 1e9;
}

static void open_lane(lane *l, const char *device, double mbit) {
    int on = 1, version = TPACKET_V2;
    struct tpacket_req ring = {BLOCK_BYTES, SLOTS * SLOT_BYTES / BLOCK_BYTES, SLOT_BYTES, SLOTS};
    struct sockaddr_ll address = {
        .sll_family = AF_PACKET, .sll_protocol = htons(ETH_P_ALL), .sll_ifindex = (int)if_nametoindex(device)};
    l->bytes_per_s = mbit * 1e6 / 8;
    l->in = socket(AF_PACKET, SOCK_RAW, 0);
    /* The virtio header carries a checksum that is still to be filled in across the link. */
    if (setsockopt(l->in, SOL_PACKET, PACKET_VNET_HDR, &on, sizeof on) ||
        setsockopt(l->in, SOL_PACKET, PACKET_VERSION, &version, sizeof version) ||
        setsockopt(l->in, SOL_PACKET, PACKET_RX_RING, &ring, sizeof ring) ||
        bind(l->in, (struct sockaddr *)&address, sizeof address))
        err(1, "%s", device);
    l->ring = mmap(NULL, (size_t)SLOTS * SLOT_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, l->in, 0);
    if (l->ring == MAP_FAILED)
        err(1, "mmap");
}

static struct tpacket2_hdr *slot(const lane *l, unsigned index) {
    return (struct tpacket2_hdr *)(l->ring + (size_t)(index % SLOTS) * SLOT_BYTES);
}

/* Finding a neighbour is no part of a wide-area link, and one lost attempt would cost a second. */
static bool finds_neighbour(const uint8_t *frame) {
    unsigned type = frame[12] << 8 | frame[13];
    return type == ETH_P_ARP || (type == ETH_P_IPV6 && frame[ETH_HLEN + 6] == IPPROTO_ICMPV6);
}

static void admit_arrivals(lane *l) {
    for (; l->newest - l->oldest < SLOTS; l->newest++) {
        struct tpacket2_hdr *frame = slot(l, l->newest);
        if (!(__atomic_load_n(&frame->tp_status, __ATOMIC_ACQUIRE) & TP_STATUS_USER))
            return;
        double arrived = frame->tp_sec + frame->tp_nsec / 1e9, *due = &l->due[l->newest % SLOTS];
        double start = l->busy_until > arrived ? l->busy_until : arrived;
        if (finds_neighbour((uint8_t *)frame + frame->tp_mac)) {
            *due = arrived;
        } else if ((double)test_random_below(&seed, 1000000) < loss * 1e6 || start - arrived > queue_s) {
            *due = GONE;
        } else {
            l->busy_until = start + frame->tp_len / l->bytes_per_s;
            *due = l->busy_until + delay_s + jitter_s * ((double)test_random_below(&seed, 2001) / 1000 - 1);
        }
    }
}

/* Returns the time until a frame may next be due; negative if none waits. */
static double deliver_due(lane *l) {
    double wait = jitter_s > 0 ? delay_s - jitter_s : 1; /* for one that has yet to arrive */
    for (unsigned index = l->oldest; index != l->newest; index++) {
        struct tpacket2_hdr *frame = slot(l, index);
        double *due = &l->due[index % SLOTS], left = *due - now_s();
        if (left > 0) {
            wait = left < wait ? left : wait;
            if (left - 2 * jitter_s >= wait)
                break;
            continue;
        }
        size_t header = sizeof(struct virtio_net_hdr);
        if (*due != GONE) /* a device that is down drops the frame */
            send(l->out, (uint8_t *)frame + frame->tp_mac - header, header + frame->tp_snaplen, MSG_DONTWAIT);
        *due = GONE;
        if (index == l->oldest) {
            __atomic_store_n(&frame->tp_status, TP_STATUS_KERNEL, __ATOMIC_RELEASE);
            l->oldest++;
        }
    }
    return l->oldest == l->newest ? -1 : wait;
}

int main(int argc, char **argv) {
    static lane lanes[2];
    if (argc != 9)
        errx(2, "usage: wire INNER OUTER ONE_WAY_MS LOSS_PERCENT DOWN_MBIT UP_MBIT QUEUE_MS JITTER_MS");
    delay_s = atof(argv[3]) / 1e3;
    loss = atof(argv[4]) / 100;
    queue_s = atof(argv[7]) / 1e3;
    jitter_s = atof(argv[8]) / 1e3;
    open_lane(&lanes[0], argv[1], atof(argv[6]));
    open_lane(&lanes[1], argv[2], atof(argv[5]));
    lanes[0].out = lanes[1].in;
    lanes[1].out = lanes[0].in;
    puts("{\"event\":\"ready\"}");
    fflush(stdout);
    for (;;) {
        /* A ring that holds frames always polls as readable, so deliver_due says when to look at it again. */
        struct pollfd empty[2];
        double wait = 1;
        for (int i = 0; i < 2; i++) {
            admit_arrivals(&lanes[i]);
            double left = deliver_due(&lanes[i]);
            empty[i] = (struct pollfd){left < 0 ? lanes[i].in : -1, POLLIN, 0};
            wait = left >= 0 && left < wait ? left : wait;
        }
        struct timespec timeout = {(time_t)wait, (long)((wait - (double)(time_t)wait) * 1e9)};
        ppoll(empty, 2, &timeout, NULL);
    }
}
