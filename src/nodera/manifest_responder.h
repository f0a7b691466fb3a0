/* Tells a peer that asks which versions of a world are held here. */
#pragma once

#include "mesh/mesh.h"

/* Its context is the station. */
extern const ph_mesh_observer ph_lender_observer;
