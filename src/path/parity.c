#include "path/parity.h"

enum {
    BULK_BYTES = 1000,    /* a group with no packet this long is thin traffic, which is sent twice instead */
    RECENT_PACKETS = 128, /* parity follows the whole batch that its group ends in */
    IDLE_PACKETS = 1024,  /* without parity, until the mender lets go of its memory */
    PATIENCE_MS = 15,     /* the rest of a group at 5 Mbit/s */
};

struct ph_recent_packet {
    uint16_t number, len;
    uint8_t generation, content[PH_PACKET_MAX_BYTES];
};

/* The sum grows to the longest part, as if the others ended in zeros. */
static size_t add_to(uint8_t *restrict sum, size_t len, ph_bytes part) {
    if (part.len > len)
        memset(sum + len, 0, part.len - len);
    size_t at = 0;
    for (uint64_t ours, theirs; at + sizeof ours <= part.len; at += sizeof ours) {
        memcpy(&ours, sum + at, sizeof ours);
        memcpy(&theirs, part.data + at, sizeof theirs);
        ours ^= theirs;
        memcpy(sum + at, &ours, sizeof ours);
    }
    for (; at < part.len; at++)
        sum[at] ^= part.data[at];
    return PH_MAX(len, part.len);
}

ph_bytes ph_parity_add(ph_parity_maker *maker, const ph_packet_header *header, ph_bytes content, size_t size) {
    if (!maker->len || header->generation != maker->generation ||
        header->number != (uint16_t)(maker->group.first + maker->group.count)) {
        maker->group = (ph_parity_header){.first = header->number};
        maker->generation = header->generation;
        maker->len = 0;
    }
    maker->len = add_to(maker->sum, maker->len, content);
    if (++maker->group.count < size)
        return (ph_bytes){0};
    ph_bytes parity = {maker->sum, maker->len >= BULK_BYTES ? maker->len : 0};
    maker->len = 0;
    return parity;
}

static struct ph_recent_packet *slot_of(const ph_mender *mender, uint16_t number) {
    return &mender->recent[number % RECENT_PACKETS];
}

static bool has(const ph_mender *mender, uint16_t number) {
    return slot_of(mender, number)->len && slot_of(mender, number)->number == number;
}

void ph_mender_keep(ph_mender *mender, const ph_packet_header *header, ph_bytes content, uint64_t now_ms) {
    if (mender->recent && ++mender->since_parity > IDLE_PACKETS)
        ph_mender_free(mender);
    if (!mender->recent || has(mender, header->number) || content.len > PH_PACKET_MAX_BYTES)
        return;
    if (header->number == (uint16_t)(mender->newest + 2) && content.len >= BULK_BYTES && !mender->awaited_until_ms) {
        mender->awaited = header->number - 1;
        mender->awaited_until_ms = now_ms + PATIENCE_MS;
    }
    mender->newest = header->number;
    struct ph_recent_packet *slot = slot_of(mender, header->number);
    slot->number = header->number;
    slot->generation = header->generation;
    slot->len = (uint16_t)content.len;
    memcpy(slot->content, content.data, content.len);
}

ph_bytes ph_mender_mend(ph_mender *mender, const ph_parity_header *group, ph_bytes parity, uint8_t *generation) {
    if (!mender->recent)
        mender->recent = ph_alloc(RECENT_PACKETS * sizeof *mender->recent);
    mender->since_parity = 0;
    uint16_t lost = 0, end = (uint16_t)(group->first + group->count);
    if ((int16_t)(end - mender->awaited) > 0)
        mender->awaited_until_ms = 0;
    size_t missing = 0;
    for (uint16_t number = group->first; number != end; number++) {
        if (!has(mender, number)) {
            lost = number;
            missing++;
        }
    }
    if (missing != 1)
        return (ph_bytes){0};
    struct ph_recent_packet *mended = slot_of(mender, lost);
    size_t len = add_to(mended->content, 0, parity);
    for (uint16_t number = group->first; number != end; number++) {
        const struct ph_recent_packet *other = slot_of(mender, number);
        if (number != lost) {
            len = add_to(mended->content, len, (ph_bytes){other->content, other->len});
            mended->generation = *generation = other->generation;
        }
    }
    /* A length would make parity larger than the path allows. QUIC's packets end in a tag, so this cuts one in 256
     * short, and QUIC then sends it again. */
    while (len && !mended->content[len - 1])
        len--;
    mended->number = lost;
    mended->len = (uint16_t)len;
    return (ph_bytes){mended->content, len};
}

void ph_mender_free(ph_mender *mender) {
    free(mender->recent);
    *mender = (ph_mender){0};
}
