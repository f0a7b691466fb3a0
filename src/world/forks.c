#include "world/forks.h"

#include "base/text.h"
#include "world/db.h"
#include "world/people.h"

char *ph_head_author_name(ph_store *store, const ph_head *head, const char *unknown, char out[PH_PLAYER_NAME_BYTES]) {
    ph_buf noted = {0};
    ph_bytes name = ph_text_bytes(head->play.author);
    if (!name.len && ph_people_name(store, &head->world, head->author, &noted) == 0)
        name = ph_buf_bytes(&noted);
    ph_text_clean(out, PH_PLAYER_NAME_BYTES, name.len ? name : ph_text_bytes(unknown));
    ph_buf_free(&noted);
    return out;
}

static void add_to_line(ph_store *store, ph_line *line, const ph_head *head) {
    const ph_play *play = &head->play;
    char author[PH_PLAYER_NAME_BYTES];
    if (play->origin == PH_ORIGIN_IDLE)
        return;
    line->played_s += play->played_s;
    line->from_ms = head->created_ms - PH_MIN(head->created_ms, 1000ULL * play->played_s);
    if (!line->to_ms)
        line->to_ms = head->created_ms;
    line->by_hand |= play->origin == PH_ORIGIN_BY_HAND || play->origin == PH_ORIGIN_UNKNOWN;
    for (size_t i = 0; i < play->sitting.players.count; i++)
        ph_players_add(&line->people, play->sitting.players.names[i]);
    if (!play->sitting.players.count)
        ph_players_add(&line->people, ph_head_author_name(store, head, "", author));
}

/* Walks both lines back, the longer first, until they meet or their heads run out. */
static int compare_lines(ph_store *store, const ph_head *a, const ph_head *b, ph_line *a_line, ph_line *b_line,
                         ph_error *error) {
    ph_version at[2] = {{.head = *a}, {.head = *b}};
    ph_line *lines[2] = {a_line, b_line};
    while (!ph_hash_equal(&at[0].head.id, &at[1].head.id) && (at[0].head.number || at[1].head.number)) {
        size_t side = at[1].head.number > at[0].head.number;
        add_to_line(store, lines[side], &at[side].head);
        ph_hash parent = at[side].head.parent;
        int status = ph_history_get(store, &parent, &at[side], error);
        if (status == PH_ERR_NO_SUCH_VERSION)
            at[side].head = (ph_head){0};
        else if (status)
            return status;
    }
    return 0;
}

/* What going back left behind is the play between the version that was put back and this one. */
static int describe(ph_store *store, const ph_head *newest, ph_fork *fork, ph_error *error) {
    ph_version decision, restored;
    int status = ph_history_going_back(store, &fork->tip, &decision, error);
    if (status == PH_ERR_NO_SUCH_VERSION)
        return compare_lines(store, &fork->tip, newest, &fork->aside, &fork->kept, error);
    if (status)
        return status;
    fork->decision = decision.head;
    ph_head_author_name(store, &decision.head, "", fork->decision.play.author);
    status = ph_history_get(store, &decision.head.restores, &restored, error);
    if (status)
        return status == PH_ERR_NO_SUCH_VERSION ? 0 : status;
    return compare_lines(store, &fork->tip, &restored.head, &fork->aside, &fork->kept, error);
}

int ph_forks_to_tell(ph_store *store, const ph_hash *world, ph_fork **forks, size_t *count, ph_error *error) {
    ph_version *versions;
    size_t version_count;
    ph_buf found = {0};
    const ph_head *newest = NULL;
    int status = ph_history_list(store, world, &versions, &version_count, error);
    for (size_t i = 0; !status && i < version_count; i++) {
        ph_fork fork = {.tip = versions[i].head, .state = versions[i].fork};
        newest = versions[i].newest ? &versions[i].head : newest;
        if (!fork.state || !newest || (fork.state == PH_FORK_SETTLED && versions[i].told))
            continue;
        if (!versions[i].told)
            status = ph_db_run(store, error, "UPDATE heads SET reported = 1 WHERE id = ?", "h", &fork.tip.id);
        if (!status && !(status = describe(store, newest, &fork, error)))
            ph_buf_put(&found, &fork, sizeof fork);
    }
    free(versions);
    *forks = (ph_fork *)found.data;
    *count = found.len / sizeof **forks;
    return status;
}
