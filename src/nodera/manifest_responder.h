/* Tells a peer that asks which versions of a world, or of one of its regions, are held here. */
#pragma once

#include "mesh/mesh.h"

/* Its context is the node. */
extern const ph_mesh_observer ph_manifest_responder_observer;
