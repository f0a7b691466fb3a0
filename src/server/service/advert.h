/* A service's own entry in the trackers' directories, and the others of its kind that they tell it of. */
#pragma once

#include "server/service/settings.h"

typedef struct ph_advert ph_advert;

/* Reads the key file, or makes it. `bound` is the route where none is advertised. `settled` is called whenever all
 * trackers have answered or timed out, and may close it. The settings must outlive it. */
int ph_advert_new(uv_loop_t *loop, const ph_service_settings *settings, const ph_addr *bound,
                  void (*settled)(void *context), void *context, ph_advert **advert, ph_error *error);
/* NULL is fine. */
void ph_advert_close(ph_advert *advert);

const ph_node_id *ph_advert_id(const ph_advert *advert);
/* Of `state`, it takes the lifecycle, the counters and the drain deadline. Announces that are under way are dropped. */
void ph_advert_announce(ph_advert *advert, ph_service_record state);
bool ph_advert_is_settled(const ph_advert *advert);
/* Appends a ServiceDrainNotice of the state that was last announced. */
void ph_advert_put_drain_notice(const ph_advert *advert, ph_buf *out, const char *reason);
