#include "path/parity.h"

#include "path/galois.h"

enum {
    BULK_BYTES = 1000,    /* a group with no packet this long is thin traffic, which is sent twice instead */
    RECENT_PACKETS = 128, /* parity follows the whole batch that its group ends in */
    IDLE_PACKETS = 1024,  /* without parity, until the mender lets go of its memory */
};

typedef struct {
    uint16_t number, len;
    uint8_t generation, content[PH_PACKET_MAX_BYTES];
} recent_packet;

struct ph_mender_memory {
    recent_packet recent[RECENT_PACKETS];
    /* The rows that have come for the latest group. */
    ph_parity_header group;
    size_t len, row_count;
    uint8_t row_numbers[PH_PARITY_MAX_ROWS], rows[PH_PARITY_MAX_ROWS][PH_PACKET_MAX_BYTES];
};

/* A Cauchy matrix, of which every square part can be inverted, with its columns scaled so that the first row is 1. */
static uint8_t weight(size_t row, size_t place) {
    uint8_t column = (uint8_t)(PH_PARITY_MAX_ROWS + place);
    return ph_galois_divide(column, (uint8_t)(row ^ column));
}

size_t ph_parity_add(ph_parity_maker *maker, const ph_packet_header *header, ph_bytes content, ph_parity_plan plan) {
    if (maker->group.count >= maker->plan.packets || header->generation != maker->generation ||
        header->number != (uint16_t)(maker->group.first + maker->group.count)) {
        maker->group = (ph_parity_header){.first = header->number};
        maker->plan = plan;
        maker->generation = header->generation;
        maker->len = 0;
    }
    for (size_t row = 0; row < maker->plan.rows; row++) {
        if (content.len > maker->len) /* as if the others ended in zeros */
            memset(maker->rows[row] + maker->len, 0, content.len - maker->len);
        ph_galois_add(maker->rows[row], weight(row, maker->group.count), content);
    }
    maker->len = PH_MAX(maker->len, content.len);
    return ++maker->group.count == maker->plan.packets && maker->len >= BULK_BYTES ? maker->plan.rows : 0;
}

static recent_packet *slot_of(struct ph_mender_memory *memory, uint16_t number) {
    return &memory->recent[number % RECENT_PACKETS];
}

static bool has(struct ph_mender_memory *memory, uint16_t number) {
    return slot_of(memory, number)->len && slot_of(memory, number)->number == number;
}

void ph_mender_keep(ph_mender *mender, const ph_packet_header *header, ph_bytes content) {
    if (mender->memory && ++mender->since_parity > IDLE_PACKETS)
        ph_mender_free(mender);
    if (!mender->memory || has(mender->memory, header->number) || content.len > PH_PACKET_MAX_BYTES)
        return;
    recent_packet *slot = slot_of(mender->memory, header->number);
    slot->number = header->number;
    slot->generation = header->generation;
    slot->len = (uint16_t)content.len;
    memcpy(slot->content, content.data, content.len);
}

static void keep_row(struct ph_mender_memory *memory, const ph_parity_header *group, ph_bytes row) {
    if (group->first != memory->group.first || group->count != memory->group.count || row.len != memory->len)
        memory->row_count = 0;
    if (memchr(memory->row_numbers, group->row, memory->row_count))
        return;
    memory->group = *group;
    memory->len = row.len;
    memory->row_numbers[memory->row_count] = group->row;
    memcpy(memory->rows[memory->row_count++], row.data, row.len);
}

/* Leaves in the first `count` rows the packets that were lost at those places, each times the factor beside it. */
static void solve(struct ph_mender_memory *memory, const uint8_t *places, size_t count, uint8_t *factors) {
    uint8_t matrix[PH_PARITY_MAX_ROWS][PH_PARITY_MAX_ROWS];
    for (size_t row = 0; row < count; row++) {
        for (size_t i = 0; i < count; i++)
            matrix[row][i] = weight(memory->row_numbers[row], places[i]);
        for (size_t place = 0; place < memory->group.count; place++) {
            const recent_packet *known = slot_of(memory, (uint16_t)(memory->group.first + place));
            if (!memchr(places, (int)place, count))
                ph_galois_add(memory->rows[row], weight(memory->row_numbers[row], place),
                              (ph_bytes){known->content, PH_MIN(known->len, memory->len)});
        }
    }
    for (size_t pivot = 0; pivot < count; pivot++) {
        for (size_t row = 0; row < count; row++) {
            uint8_t factor = row == pivot ? 0 : ph_galois_divide(matrix[row][pivot], matrix[pivot][pivot]);
            ph_galois_add(matrix[row], factor, (ph_bytes){matrix[pivot], count});
            ph_galois_add(memory->rows[row], factor, (ph_bytes){memory->rows[pivot], memory->len});
        }
    }
    for (size_t row = 0; row < count; row++)
        factors[row] = matrix[row][row];
}

/* A length would make parity larger than the path allows, so a packet ends at its last byte that is not zero. That is
 * one short for one in 256, which shows if the others are full and none is of that length. */
static size_t length_of(struct ph_mender_memory *memory, const uint8_t *content) {
    size_t len = memory->len;
    while (len && !content[len - 1])
        len--;
    if (len + 1 != memory->len)
        return len;
    for (const recent_packet *other = memory->recent; other < memory->recent + RECENT_PACKETS; other++)
        if (other->len == len)
            return len;
    return memory->len;
}

size_t ph_mender_mend(ph_mender *mender, const ph_parity_header *group, ph_bytes row,
                      ph_mended mended[PH_PARITY_MAX_ROWS]) {
    if (!mender->memory)
        mender->memory = ph_alloc(sizeof *mender->memory);
    struct ph_mender_memory *memory = mender->memory;
    mender->since_parity = 0;
    uint8_t places[PH_PARITY_MAX_GROUP], factors[PH_PARITY_MAX_ROWS], generation = 0;
    size_t count = 0;
    for (uint8_t place = 0; place < group->count; place++) {
        if (has(memory, (uint16_t)(group->first + place)))
            generation = slot_of(memory, (uint16_t)(group->first + place))->generation;
        else
            places[count++] = place;
    }
    if (!count || count == group->count)
        return 0;
    keep_row(memory, group, row);
    if (count > memory->row_count)
        return 0;
    solve(memory, places, count, factors);
    memory->row_count = 0;
    for (size_t i = 0; i < count; i++) {
        recent_packet *slot = slot_of(memory, (uint16_t)(group->first + places[i]));
        *slot = (recent_packet){.number = (uint16_t)(group->first + places[i]), .generation = generation};
        ph_galois_add(slot->content, ph_galois_divide(1, factors[i]), (ph_bytes){memory->rows[i], memory->len});
        slot->len = (uint16_t)length_of(memory, slot->content);
        mended[i] = (ph_mended){{.number = slot->number, .generation = generation, .may_wait = slot->len >= BULK_BYTES},
                                {slot->content, slot->len}};
    }
    return count;
}

void ph_mender_free(ph_mender *mender) {
    free(mender->memory);
    *mender = (ph_mender){0};
}
