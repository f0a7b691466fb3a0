/* A service's own entry in the trackers' directories, and the others of its kind that they tell it of. */
#pragma once

#include "server/service/settings.h"

typedef struct ph_directory_client ph_directory_client;

/* Reads the key file, or makes it. `bound` is the route where none is advertised. `settled` is called whenever all
 * trackers have answered or timed out, and may close it. The settings must outlive it. */
int ph_directory_client_new(uv_loop_t *loop, const ph_service_settings *settings, const ph_addr *bound,
                            void (*settled)(void *context), void *context, ph_directory_client **client,
                            ph_error *error);
/* NULL is fine. */
void ph_directory_client_close(ph_directory_client *client);

const ph_node_id *ph_directory_client_id(const ph_directory_client *client);
/* Of `state`, it takes the lifecycle, the counters and the drain deadline. Announces that are under way are dropped. */
void ph_directory_client_announce(ph_directory_client *client, ph_service_record state);
bool ph_directory_client_is_settled(const ph_directory_client *client);
/* Appends a ServiceDrainNotice of the state that was last announced. */
void ph_directory_client_put_drain_notice(const ph_directory_client *client, ph_buf *out, const char *reason);
