/* When world pieces may go. All links of a process take turns at one rate, which yields to the queue that they have
 * in common: the home's uplink. Each also has a rate of its own, which yields to what it alone sees, such as a slow
 * friend's downlink. Several processes see the same queue, and so yield together. No I/O. */
#pragma once

#include "link/queue_gauge.h"
#include "link/yielding_rate.h"

#include <sys/queue.h>

/* One link's part in the budget. */
typedef struct ph_piece_share {
    ph_yielding_rate rate;
    ph_queue_gauge gauge;
    size_t granted_packets;
    uint64_t pinged_ns;
    bool waiting;
    TAILQ_ENTRY(ph_piece_share) entry;
} ph_piece_share;

typedef struct {
    ph_yielding_rate rate;
    double last_queue_ms;
    TAILQ_HEAD(, ph_piece_share) waiting;
    void (*granted)(ph_piece_share *share); /* a share that waited may now send. It may not call the budget */
} ph_piece_budget;

void ph_piece_budget_init(ph_piece_budget *budget, void (*granted)(ph_piece_share *share));
/* Grants the turns that are due. Returns when the next is, or UINT64_MAX. Call it after ph_piece_share_ask too. */
uint64_t ph_piece_budget_poll(ph_piece_budget *budget, uint64_t now_ns);

ph_piece_share ph_piece_share_make(void);
void ph_piece_share_leave(ph_piece_share *share, ph_piece_budget *budget);
/* For a link that has pieces waiting. Returns 0 if a packet of them may go, and otherwise when to ask again, which is
 * UINT64_MAX while it waits to be granted a turn. */
uint64_t ph_piece_share_ask(ph_piece_share *share, ph_piece_budget *budget, uint64_t now_ns);
/* Such a packet is going. True if a ping should go before it. */
bool ph_piece_share_spend(ph_piece_share *share, uint64_t now_ns);
void ph_piece_share_on_delay(ph_piece_share *share, ph_piece_budget *budget, const ph_path_delay *delay, bool playing,
                             uint64_t now_ns);
