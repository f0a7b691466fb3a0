/* Listing and forgetting, which bear on rooms' worlds and public ones alike. Each finishes the request. */
#pragma once

#include "daemon/request.h"

/* A `world` for each of the first, and a `public_world` for each of the second. With `only`, those that it names. */
void ph_kept_worlds_list(ph_request *request, const char *only);
/* Forgets a room's world. If that has been published, the notice `still_published` follows. */
void ph_kept_worlds_forget(ph_request *request, const char *world);
