/* Answers a room's questions about history, and gathers and passes on countersignatures. */
#pragma once

#include "base/event.h"
#include "mesh/mesh.h"
#include "world/head.h"

#include <uv.h>

typedef struct ph_countersigner ph_countersigner;

/* Emits `copies` whenever a version has more of them. `keypair` and `events` must outlive it. */
ph_countersigner *ph_countersigner_new(uv_loop_t *loop, ph_mesh *mesh, const ph_hash *world, const ph_keypair *keypair,
                                       const ph_events *events);
/* NULL is fine. */
void ph_countersigner_close(ph_countersigner *countersigner);
/* We hold this version whole: signs that, and swaps signatures with `peer`, or with everyone for NULL. */
void ph_countersigner_vouch(ph_countersigner *countersigner, const ph_hash *version, const ph_peer *peer);
