#include "server/service/bindings.h"

#include <sodium.h>

typedef struct {
    uint8_t subject[16];
    uint64_t signed_ms, keep_seconds;
} withdrawal;

ph_bindings ph_bindings_make(const ph_journal *journal, ph_rows rows) {
    return (ph_bindings){PH_MAP(ph_binding, id), PH_MAP(withdrawal, subject), 0, journal, rows};
}

void ph_bindings_free(ph_bindings *bindings) {
    ph_map_free_all(&bindings->bound);
    ph_map_free_all(&bindings->withdrawals);
}

static ph_binding *add_idle(ph_bindings *bindings, const void *id, const uint8_t *key) {
    ph_binding *binding = ph_alloc(sizeof *binding);
    memcpy(&binding->id, id, sizeof binding->id);
    memcpy(binding->key, key, PH_KEY_BYTES);
    ph_map_add(&bindings->bound, binding);
    bindings->idle++;
    return binding;
}

static void drop_idle(ph_bindings *bindings, ph_binding *binding) {
    ph_journal_put(bindings->journal, bindings->rows, (ph_bytes){binding->id.bytes, PH_NODE_ID_BYTES}, (ph_bytes){0});
    free(ph_map_remove(&bindings->bound, &binding->id));
    bindings->idle--;
}

void ph_bindings_restore(ph_bindings *bindings, ph_bytes id, ph_bytes key, uint64_t now_ms) {
    if (id.len == PH_NODE_ID_BYTES && key.len == PH_KEY_BYTES && !ph_map_get(&bindings->bound, id.data))
        add_idle(bindings, id.data, key.data)->idle_since_ms = now_ms;
}

void ph_bindings_prune(ph_bindings *bindings, uint64_t now_ms) {
    size_t cursor = 0;
    for (ph_binding *each; bindings->idle && (each = ph_map_next(&bindings->bound, &cursor));) {
        if (each->records == 0 && now_ms > each->idle_since_ms + PH_BINDING_GRACE_MS) {
            drop_idle(bindings, each);
            cursor--;
        }
    }
    cursor = 0;
    for (withdrawal *each; (each = ph_map_next(&bindings->withdrawals, &cursor));) {
        if (now_ms > each->signed_ms && (now_ms - each->signed_ms) / 1000 > each->keep_seconds) {
            free(ph_map_remove(&bindings->withdrawals, each->subject));
            cursor--;
        }
    }
}

bool ph_bindings_allow(const ph_bindings *bindings, const ph_node_id *id, const uint8_t *key, ph_binding **binding) {
    ph_binding *found = ph_map_get(&bindings->bound, id);
    *binding = found && memcmp(found->key, key, PH_KEY_BYTES) == 0 ? found : NULL;
    return !found || *binding || ph_node_id_certifies(id, key);
}

ph_binding *ph_bindings_hold(ph_bindings *bindings, const ph_node_id *id, const uint8_t *key) {
    ph_binding *binding = ph_map_get(&bindings->bound, id);
    if (!binding || memcmp(binding->key, key, PH_KEY_BYTES) != 0) {
        if (!binding)
            binding = add_idle(bindings, id, key);
        memcpy(binding->key, key, PH_KEY_BYTES);
        binding->generation++;
        ph_journal_put(bindings->journal, bindings->rows, (ph_bytes){id->bytes, PH_NODE_ID_BYTES},
                       (ph_bytes){key, PH_KEY_BYTES});
    }
    bindings->idle -= binding->records++ == 0;
    return binding;
}

void ph_bindings_release(ph_bindings *bindings, ph_binding *binding, uint64_t now_ms) {
    if (--binding->records)
        return;
    binding->idle_since_ms = now_ms;
    if (++bindings->idle > PH_BINDINGS_MAX_IDLE)
        drop_idle(bindings, binding);
}

static withdrawal withdrawal_of(const ph_binding *who, ph_bytes scope) {
    withdrawal named = {0};
    crypto_generichash_state hash;
    crypto_generichash_init(&hash, NULL, 0, sizeof named.subject);
    crypto_generichash_update(&hash, who->id.bytes, PH_NODE_ID_BYTES);
    crypto_generichash_update(&hash, who->key, PH_KEY_BYTES);
    crypto_generichash_update(&hash, scope.data, scope.len);
    crypto_generichash_final(&hash, named.subject, sizeof named.subject);
    return named;
}

void ph_bindings_note_withdrawal(ph_bindings *bindings, const ph_binding *who, ph_bytes scope, uint64_t signed_ms,
                                 uint64_t keep_seconds) {
    withdrawal named = withdrawal_of(who, scope), *kept = ph_map_get(&bindings->withdrawals, named.subject);
    if (!kept && bindings->withdrawals.count >= PH_BINDINGS_MAX_IDLE)
        return;
    if (!kept)
        ph_map_add(&bindings->withdrawals, kept = ph_memdup(&named, sizeof named));
    kept->signed_ms = PH_MAX(kept->signed_ms, signed_ms);
    kept->keep_seconds = keep_seconds;
}

uint64_t ph_bindings_withdrawal_ms(const ph_bindings *bindings, const ph_binding *who, ph_bytes scope) {
    if (!who || !bindings->withdrawals.count)
        return 0;
    withdrawal named = withdrawal_of(who, scope);
    const withdrawal *kept = ph_map_get(&bindings->withdrawals, named.subject);
    return kept ? kept->signed_ms : 0;
}
