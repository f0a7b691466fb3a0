#include "base/texts.h"

void ph_texts_take(ph_texts *texts, char *text) {
    if (!(texts->count & (texts->count - 1))) /* doubles at each power of two */
        texts->items = ph_realloc(texts->items, 2 * texts->count + 2, sizeof *texts->items);
    texts->items[texts->count++] = text;
    texts->items[texts->count] = NULL;
}

void ph_texts_add(ph_texts *texts, const char *text) {
    ph_texts_take(texts, ph_strdup(text));
}

void ph_texts_add_all(ph_texts *texts, const ph_texts *more) {
    for (size_t i = 0; i < more->count; i++)
        ph_texts_add(texts, more->items[i]);
}

void ph_texts_split(ph_texts *texts, const char *text, char separator) {
    while (*text) {
        size_t len = strcspn(text, (const char[]){separator, 0});
        if (len)
            ph_texts_take(texts, ph_memdup(text, len));
        text += PH_MAX(len, 1);
    }
}

bool ph_texts_have(const ph_texts *texts, const char *text) {
    for (size_t i = 0; i < texts->count; i++)
        if (strcmp(texts->items[i], text) == 0)
            return true;
    return false;
}

void ph_texts_free(ph_texts *texts) {
    for (size_t i = 0; i < texts->count; i++)
        free(texts->items[i]);
    free(texts->items);
    *texts = (ph_texts){0};
}
