#include "directory/record_view.h"

enum { HOSTS_KEPT = 2 }; /* a crowd of guests must not push the host out, nor a row of crashed hosts the guests */

const ph_seen_entry *ph_record_view_find(const ph_record_view *view, const ph_node_id *node) {
    for (size_t i = 0; i < view->count; i++)
        if (ph_node_id_equal(&view->others[i].entry.node, node))
            return &view->others[i];
    return NULL;
}

static ph_seen_entry *free_place(ph_record_view *view) {
    if (view->count < PH_COUNT(view->others))
        return &view->others[view->count++];
    ph_seen_entry *oldest = view->others;
    for (ph_seen_entry *each = view->others; each < view->others + view->count; each++)
        if (each->changed_ms < oldest->changed_ms)
            oldest = each;
    return oldest;
}

void ph_record_view_read(ph_record_view *view, const ph_dht_record *record, uint64_t now_ms) {
    if (ph_version_note_outranks(&record->note, &view->read_note))
        view->read_note = record->note;
    for (const ph_dht_entry *entry = record->entries; entry < record->entries + record->count; entry++) {
        const ph_seen_entry *known = ph_record_view_find(view, &entry->node);
        if (ph_node_id_equal(&entry->node, &view->own.node)) {
            if (entry->stamp > view->own.stamp) /* from a run whose clock was ahead */
                view->own.stamp = entry->stamp + 1;
        } else if (!known || entry->stamp > known->entry.stamp) {
            *(known ? &view->others[known - view->others] : free_place(view)) = (ph_seen_entry){*entry, now_ms};
        }
    }
}

static bool say_the_same(const ph_dht_entry *a, const ph_dht_entry *b) {
    ph_buf one = {0}, other = {0};
    ph_dht_entry_put(&one, a);
    ph_dht_entry_put(&other, b);
    bool same = ph_bytes_equal(ph_buf_bytes(&one), ph_buf_bytes(&other));
    ph_buf_free(&one);
    ph_buf_free(&other);
    return same;
}

bool ph_record_view_set_own(ph_record_view *view, const ph_dht_entry *own, uint64_t now_ms) {
    bool was_listed = view->is_listed;
    view->is_listed = own != NULL;
    if (!own)
        return false;
    ph_dht_entry fresh = *own;
    fresh.node = view->own.node;
    fresh.stamp = view->own.stamp;
    bool changed = !was_listed || !say_the_same(&fresh, &view->own);
    if (!changed && now_ms - view->own_changed_ms < PH_RECORD_RENEW_MS)
        return false;
    /* Taking a knock back can wait for the usual visits. */
    ph_dht_entry shortened = view->own;
    shortened.knock_count = 0;
    bool is_urgent = changed && !(was_listed && say_the_same(&fresh, &shortened));
    view->own = fresh;
    view->own.stamp++;
    view->own_changed_ms = now_ms;
    return is_urgent;
}

static bool holds_ours(const ph_record_view *view, const ph_dht_record *held) {
    for (size_t i = 0; i < held->count; i++)
        if (ph_node_id_equal(&held->entries[i].node, &view->own.node))
            return view->is_listed && held->entries[i].stamp == view->own.stamp;
    return !view->is_listed;
}

/* Ours goes first and the rest keep their order, so what falls off the end is what was written longest ago. */
bool ph_record_view_rewrite(const ph_record_view *view, const ph_dht_record *held, ph_dht_record *out,
                            uint64_t now_ms) {
    const ph_version_note *note =
        ph_version_note_outranks(&view->own_note, &view->read_note) ? &view->own_note : &view->read_note;
    bool has_news = ph_version_note_outranks(note, &held->note);
    if (holds_ours(view, held) && !has_news)
        return false;
    out->note = has_news ? *note : held->note;
    out->count = 0;
    if (view->is_listed)
        out->entries[out->count++] = view->own;
    for (int pass = 0; pass < 2; pass++) {
        size_t hosts = 0;
        for (size_t i = 0; i < held->count && out->count < PH_DHT_MAX_ENTRIES; i++) {
            const ph_seen_entry *seen = ph_record_view_find(view, &held->entries[i].node);
            if (!seen || now_ms - seen->changed_ms >= PH_RECORD_STALE_MS)
                continue;
            bool goes_first = seen->entry.hosts && hosts++ < HOSTS_KEPT;
            if (goes_first == (pass == 0))
                out->entries[out->count++] = seen->entry;
        }
    }
    return true;
}
