#include "world/forks.h"

#include "base/text.h"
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

/* What going back left behind is the play between the version that was put back and the one before the decision. */
static int describe_going_back(ph_store *store, ph_fork *fork, ph_error *error) {
    ph_version decision, restored;
    int status = ph_history_going_back(store, &fork->tip, &decision, error);
    if (status)
        return status;
    fork->decision = decision.head;
    ph_head_author_name(store, &decision.head, "", fork->decision.play.author);
    status = ph_history_get(store, &decision.head.restores, &restored, error);
    if (status)
        return status == PH_ERR_NO_SUCH_VERSION ? 0 : status;
    return compare_lines(store, &fork->tip, &restored.head, &fork->aside, &fork->kept, error);
}

/* Each is told where it is held or not: a member who was away has only its head. */
static int add_going_back(ph_store *store, const ph_hash *world, ph_buf *found, ph_error *error) {
    ph_buf rows = {0};
    int status = ph_history_untold_going_back(store, world, &rows, error);
    for (size_t i = 0; !status && i < rows.len / sizeof(ph_version); i++) {
        ph_fork fork = {.tip = ((ph_version *)(void *)rows.data)[i].head, .state = PH_FORK_SETTLED};
        status = describe_going_back(store, &fork, error);
        if (!status)
            ph_buf_put(found, &fork, sizeof fork);
        else if (status == PH_ERR_NO_SUCH_VERSION)
            status = 0;
    }
    ph_buf_free(&rows);
    return status;
}

int ph_forks_list(ph_store *store, const ph_hash *world, ph_forks *forks, ph_error *error) {
    ph_version *versions;
    size_t count;
    ph_buf found = {0};
    *forks = (ph_forks){0};
    int status = ph_history_list(store, world, &versions, &count, error);
    for (const ph_version *each = versions; !status && each && each < versions + count; each++) {
        ph_fork fork = {.tip = each->head, .state = each->fork};
        if (each->newest)
            forks->newest = each->head;
        if (!each->fork || !each->tip || (each->fork == PH_FORK_SETTLED && each->told))
            continue;
        if (!(status = compare_lines(store, &fork.tip, &forks->newest, &fork.aside, &fork.kept, error)))
            ph_buf_put(&found, &fork, sizeof fork);
        forks->has_open |= each->fork == PH_FORK_OPEN;
    }
    free(versions);
    if (!status && forks->newest.number)
        status = add_going_back(store, world, &found, error);
    forks->at = (ph_fork *)found.data;
    forks->count = found.len / sizeof *forks->at;
    return status;
}

int ph_forks_weigh_folder(ph_store *store, const ph_head *base, ph_stake *stake, ph_error *error) {
    ph_forks forks;
    ph_line ours = {0}, theirs = {0};
    bool is_open = false;
    int status = ph_forks_list(store, &base->world, &forks, error);
    for (size_t i = 0; !status && !is_open && i < forks.count; i++) {
        /* Either may be the further on: an idle game's writes can follow the fork's own last version. */
        const ph_head *tip = &forks.at[i].tip;
        bool base_is_later = base->number > tip->number;
        if (forks.at[i].state == PH_FORK_OPEN)
            status = ph_history_descends(store, base_is_later ? &base->id : &tip->id,
                                         base_is_later ? &tip->id : &base->id, &is_open, error);
    }
    if (!status && is_open)
        status = compare_lines(store, base, &forks.newest, &ours, &theirs, error);
    *stake = ours.played_s > theirs.played_s ? PH_STAKE_MORE_PLAY
             : ours.by_hand                  ? PH_STAKE_UNKNOWN_PLAY
                                             : PH_STAKE_NONE;
    free(forks.at);
    return status;
}
