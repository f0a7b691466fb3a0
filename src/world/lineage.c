#include "world/lineage.h"

#include "base/text.h"
#include "world/db.h"

#define SITTING_KIND "open-sitting"
enum { SITTING_FORMAT = 1 };

/* Even the smallest real change outweighs many ties that idle games have broken, each by 1. */
#define LEAST_CHANGE 4096
/* A decision outweighs any change made by hand, which is at most a whole world, but not a second of play. */
#define DECISION_WEIGHT (1ULL << 37)

int ph_lineage_note_sitting(ph_store *store, const ph_hash *world, const ph_open_sitting *sitting, ph_error *error) {
    if (!sitting)
        return ph_record_delete(store, world, SITTING_KIND, (ph_bytes){0}, error);
    ph_buf value = {0};
    ph_buf_put_be(&value, 1, SITTING_FORMAT);
    ph_buf_put(&value, &sitting->base, PH_HASH_BYTES);
    ph_buf_put_be(&value, 1, sitting->entered);
    ph_buf_put_be(&value, 4, sitting->unsaved_s);
    ph_buf_put_be(&value, 8, sitting->idle_until_ms);
    int status = ph_record_put(store, world, SITTING_KIND, (ph_bytes){0}, ph_buf_bytes(&value), error);
    ph_buf_free(&value);
    return status;
}

/* Where there is any doubt it is a change by hand, which is never dropped in silence. */
static ph_play play_of_leftovers(ph_store *store, const ph_head *parent, const ph_head *head,
                                 const ph_folder_change *change) {
    ph_buf value = {0};
    ph_open_sitting open;
    ph_record_get(store, &head->world, SITTING_KIND, (ph_bytes){0}, &value, NULL);
    ph_reader reader = ph_reader_of(value.data, value.len);
    bool is_known = ph_read_be(&reader, 1) == SITTING_FORMAT;
    ph_read_into(&reader, &open.base, PH_HASH_BYTES);
    open.entered = ph_read_be(&reader, 1);
    open.unsaved_s = (uint32_t)ph_read_be(&reader, 4);
    open.idle_until_ms = ph_read_be(&reader, 8);
    ph_buf_free(&value);
    ph_play play = {.origin = PH_ORIGIN_BY_HAND};
    if (!is_known || reader.failed || !ph_hash_equal(&open.base, &parent->id) || ph_hash_is_set(&head->restores))
        return play;
    if (open.entered)
        return (ph_play){.origin = PH_ORIGIN_PLAYED, .played_s = open.unsaved_s};
    if (change->latest_ms <= open.idle_until_ms)
        play.origin = PH_ORIGIN_IDLE;
    return play;
}

static ph_rank rank_of(const ph_head *parent, const ph_play *play, const ph_rank *above, uint64_t changed_bytes) {
    ph_rank rank = parent->rank;
    if (play->origin != PH_ORIGIN_IDLE) {
        rank.played_s += play->played_s;
        rank.changed += LEAST_CHANGE + changed_bytes;
    }
    if (above && ph_rank_compare(&rank, above) <= 0)
        rank = (ph_rank){above->played_s, above->changed + 1};
    if (play->origin == PH_ORIGIN_CHOSEN)
        rank.changed += DECISION_WEIGHT;
    return (ph_rank){PH_MIN(rank.played_s, PH_HEAD_MAX_COUNT), PH_MIN(rank.changed, PH_HEAD_MAX_COUNT)};
}

/* Also the newest, where the new version does not follow it: that one becomes a fork at this moment. */
static int list_settled(ph_store *store, ph_head *head, ph_error *error) {
    ph_version *versions;
    size_t count;
    int status = ph_history_list(store, &head->world, &versions, &count, error);
    for (const ph_version *each = versions; !status && each && each < versions + count; each++)
        if ((each->fork == PH_FORK_OPEN || (each->newest && !ph_hash_equal(&each->head.id, &head->parent))) &&
            head->settled_count < PH_HEAD_MAX_SETTLED)
            memcpy(head->settled[head->settled_count++], &each->head.id, PH_SETTLED_ID_BYTES);
    free(versions);
    return status;
}

int ph_lineage_sign(ph_store *store, const ph_head *parent, const ph_version_facts *facts,
                    const ph_folder_change *change, const ph_keypair *author, ph_head *head, ph_error *error) {
    head->parent = parent->id;
    head->number = parent->number + 1;
    head->room = facts->room ? *facts->room : parent->room;
    if (!facts->room)
        head->room.present = 0;
    head->play = facts->play ? *facts->play : play_of_leftovers(store, parent, head, change);
    /* What was put back by hand is no idle game's work, whoever comes to store it. */
    if (head->play.origin == PH_ORIGIN_IDLE && ph_hash_is_set(&head->restores))
        head->play.origin = PH_ORIGIN_BY_HAND;
    head->rank = rank_of(parent, &head->play, facts->above, change->bytes);
    int status = facts->settles ? list_settled(store, head, error) : 0;
    if (!status)
        ph_head_sign(head, author);
    return status;
}

static int choose(ph_store *store, const ph_hash *id, const ph_keypair *author, const char *author_name,
                  uint64_t now_ms, ph_head *made, ph_error *error) {
    ph_version version;
    ph_head newest, highest;
    int status;
    if ((status = ph_history_get(store, id, &version, error)))
        return status;
    const ph_head *chosen = &version.head;
    if (version.held != PH_HELD_WHOLE)
        return ph_fail(error, version.held == PH_HELD_DAMAGED ? PH_ERR_DAMAGED : PH_ERR_NO_SUCH_VERSION,
                       "That version is not whole on this computer, so nothing was changed.");
    if ((status = ph_history_newest(store, &chosen->world, PH_HELD_DAMAGED, &newest, error)) ||
        (status = ph_history_newest(store, &chosen->world, PH_HELD_HEAD, &highest, error)))
        return status;
    bool goes_back = !ph_hash_equal(id, &newest.id);
    *made = (ph_head){.world = chosen->world,
                      .root = chosen->root,
                      .list = chosen->list,
                      .content = chosen->content,
                      .bytes = chosen->bytes,
                      .pieces = chosen->pieces,
                      .files = chosen->files,
                      .created_ms = now_ms,
                      .restores = goes_back ? *id : (ph_hash){{0}}};
    ph_play play = {.origin = PH_ORIGIN_CHOSEN};
    ph_text_clean(play.author, sizeof play.author, ph_text_bytes(author_name));
    ph_version_facts facts = {.play = &play, .above = &highest.rank, .settles = true};
    if ((status = ph_lineage_sign(store, &newest, &facts, &(ph_folder_change){0}, author, made, error)))
        return status;
    if (!goes_back && !made->settled_count) {
        *made = newest;
        return 0;
    }
    status = ph_history_add(store, made, error);
    return status ? status : ph_history_hold(store, &made->id, PH_HELD_WHOLE, 0, error);
}

/* In one transaction, so that the version cannot be thinned out between being found and being built on. */
int ph_lineage_choose(ph_store *store, const ph_hash *version, const ph_keypair *author, const char *author_name,
                      uint64_t now_ms, ph_head *made, ph_error *error) {
    int status = ph_db_begin(store, error);
    if (!status)
        status = choose(store, version, author, author_name, now_ms, made, error);
    return ph_db_finish(store, status, error);
}
