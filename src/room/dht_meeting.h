/* Meeting members through the DHT: keeps our entry in the room's record, and knocks at those of others. For room/
 * alone. */
#pragma once

#include "room/room.h"

typedef struct ph_dht_meeting ph_dht_meeting;

typedef enum {
    PH_DHT_LOOKING,
    PH_DHT_UNREACHABLE, /* no node has answered for some seconds */
    PH_DHT_REACHED,
} ph_dht_reach;

ph_dht_meeting *ph_dht_meeting_new(ph_room *room);
/* Takes our entry out of the record. Before the members are closed. NULL is fine. */
void ph_dht_meeting_close(ph_dht_meeting *meeting);
void ph_dht_meeting_tend(ph_dht_meeting *meeting);

/* REACHED once the record has been read, and holds our entry if it should. */
ph_dht_reach ph_dht_meeting_reach(const ph_dht_meeting *meeting);
/* When a node last answered, or 0. */
uint64_t ph_dht_meeting_heard_ms(const ph_dht_meeting *meeting);
/* For a first look that has met nobody: 0 while there is hope, and then the reason. */
int ph_dht_meeting_verdict(const ph_dht_meeting *meeting, ph_error *error);
