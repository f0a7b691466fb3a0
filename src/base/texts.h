/* A list of strings that it owns. All zero is empty; otherwise a NULL follows the last, as in argv. */
#pragma once

#include "base/util.h"

typedef struct {
    char **items;
    size_t count;
} ph_texts;

/* Takes `text`. */
void ph_texts_take(ph_texts *texts, char *text);
void ph_texts_add(ph_texts *texts, const char *text);
void ph_texts_add_all(ph_texts *texts, const ph_texts *more);
/* Adds the parts between separators, less the empty ones. */
void ph_texts_split(ph_texts *texts, const char *text, char separator);
bool ph_texts_have(const ph_texts *texts, const char *text);
/* Leaves it empty and usable. */
void ph_texts_free(ph_texts *texts);
