/* The three kinds of path between two members. */
#pragma once

/* Worst to best. */
typedef enum { PH_PATH_RELAYED, PH_PATH_PUNCHED, PH_PATH_DIRECT } ph_path_kind;

static inline const char *ph_path_kind_name(ph_path_kind kind) {
    return kind == PH_PATH_DIRECT ? "direct" : kind == PH_PATH_PUNCHED ? "punched" : "relayed";
}
