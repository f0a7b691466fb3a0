/* The last of what a game has printed. */
#pragma once

#include "base/bytes.h"

#include <jansson.h>

#define PH_GAME_OUTPUT_BYTES 8192

/* All zero is empty. */
typedef struct {
    uint8_t bytes[PH_GAME_OUTPUT_BYTES];
    size_t len;
    uint64_t total_bytes; /* ever put, so that a reader can tell whether there is news */
} ph_game_output;

void ph_game_output_put(ph_game_output *output, ph_bytes bytes);
bool ph_game_output_holds(const ph_game_output *output, const char *text);
/* An array of the last lines that are not blank, oldest first, as a terminal would show them but without colours. Each
 * is safe to print. */
json_t *ph_game_output_lines(const ph_game_output *output, size_t max_lines);
