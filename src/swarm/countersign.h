/* Answers a room's questions about history, and gathers and passes on countersignatures. */
#pragma once

#include "base/event.h"
#include "mesh/mesh.h"
#include "world/head.h"

#include <uv.h>

typedef struct ph_notary ph_notary;

/* Emits `copies` whenever a version has more of them. `keypair` and `events` must outlive it. */
ph_notary *ph_notary_new(uv_loop_t *loop, ph_mesh *mesh, const ph_hash *world, const ph_keypair *keypair,
                         const ph_events *events);
/* NULL is fine. */
void ph_notary_close(ph_notary *notary);
/* We hold this version whole: signs that, and swaps signatures with `peer`, or with everyone for NULL. */
void ph_notary_vouch(ph_notary *notary, const ph_hash *version, const ph_peer *peer);
