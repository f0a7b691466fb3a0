/* Who this process is to the others. */
#pragma once

#include "base/error.h"
#include "base/keys.h"
#include "os/named_lock.h"

#define PH_NAME_BYTES 64

typedef struct {
    ph_keypair keypair;
    ph_node_id id;
    char name[PH_NAME_BYTES];
    ph_named_lock *claim; /* keeps the id from other processes on this machine */
} ph_local_node;

/* Loads the user's key and takes a node id that no other process here has. `name` may be NULL, for the login name.
 * A daemon has the same id each time, and so there is one at a time: PH_ERR_BUSY. */
int ph_local_node_open(ph_local_node *self, const char *name, bool daemon, ph_error *error);
/* NULL is the login name. */
void ph_local_node_rename(ph_local_node *self, const char *name);
void ph_local_node_close(ph_local_node *self);
