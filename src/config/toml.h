/* Flat TOML 1.0: strings of all four kinds, numbers, booleans, arrays of those, dotted keys and [headings].
 * It also takes what people write by hand: a byte-order mark, any line ending, no-break spaces, a value without quotes,
 * `key: value`, and a Windows path with single backslashes. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"

typedef enum { PH_TOML_END, PH_TOML_HEADING, PH_TOML_ENTRY } ph_toml_kind;

/* A cursor, and the statement that it has just passed. */
typedef struct {
    ph_toml_kind kind;
    int line;          /* where the statement starts, from 1 */
    size_t start, end; /* its whole lines in the text, with their comments */
    char *key;         /* in lower case with underscores, after its heading and a dot; NULL if it could not be read */
    char **items;      /* an array's items or the one value, as UTF-8. An integer is in decimal */
    size_t item_count;
    bool is_array;

    char *text, *heading;
    const char *at;
    size_t len;
} ph_toml;

/* Copies the text. */
void ph_toml_open(ph_toml *toml, ph_bytes text);
/* PH_ERR_BAD_CONFIG says what is wrong with a statement; the next call goes on from the line after its first. */
int ph_toml_next(ph_toml *toml, ph_error *error);
void ph_toml_free(ph_toml *toml);

/* Appends `text` as a value that reads back the same. */
void ph_toml_put_value(ph_buf *out, const char *text);
