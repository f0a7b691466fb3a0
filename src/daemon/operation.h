/* One row of the table of operations. */
#pragma once

#include "daemon/daemon.h"

/* A function that returns 0 sees to it that the request is finished; one that fails leaves that to its caller. */
struct ph_operation {
    const char *name;
    /* The keys of a request, and also the operands and flags of the command that names this operation. */
    const ph_option *const *arguments;
    ph_daemon_parts needs;
    int (*run)(ph_request *request, ph_error *error);
    /* For an operation on a room: it runs in whichever of the user's processes is in that room, which the arguments
     * PH_WHICH_ROOM name. `run` may then be NULL, or is what happens when none is. */
    int (*run_in_room)(ph_request *request, int room, ph_error *error);
    bool stays; /* the command goes on until the room that this enters has ended */
};

#define PH_ARGUMENTS(...) ((const ph_option *const[]){__VA_ARGS__, NULL})

/* Each ends with a NULL name. */
extern const ph_operation ph_room_operations[], ph_store_operations[], ph_identity_operations[], ph_public_operations[],
    ph_machine_operations[], ph_page_operations[];
