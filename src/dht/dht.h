/* One item in the IPv4 and IPv6 DHTs, on a socket that is the caller's: the clients, their timer, the first contacts'
 * names and the remembered nodes. Nothing here waits, and it keeps trying for as long as it is open. */
#pragma once

#include "base/error.h"
#include "dht/client.h"

#include <uv.h>

#define PH_DHT_MAX_CONTACTS 8
#define PH_DHT_CONTACTS_BYTES 512

typedef struct ph_dht ph_dht;

/* `contacts` is a setting, in each of these: "host:port,...", "off", or empty for the built-in ones. */
bool ph_dht_is_off(const char *contacts);
/* PH_ERR_USAGE if it is none of those. */
int ph_dht_check_contacts(const char *contacts, ph_error *error);

/* `keypair` and `calls` must outlive it. */
typedef struct {
    const char *contacts; /* valid, and not off; it is copied */
    const ph_keypair *keypair;
    const ph_dht_calls *calls;
    /* An answer has come. Called after `read` and before `rewrite`; it may call any of these but ph_dht_close. */
    void (*answered)(void *context);
    void *context;
} ph_dht_config;

ph_dht *ph_dht_new(uv_loop_t *loop, const ph_dht_config *config);
/* Writes once more where `rewrite` wants that. NULL is fine. */
void ph_dht_close(ph_dht *dht);

void ph_dht_receive(ph_dht *dht, const ph_addr *from, ph_bytes datagram);
/* It starts eager. */
void ph_dht_set_eager(ph_dht *dht, bool eager);
/* As ph_dht_client_hurry. */
void ph_dht_hurry(ph_dht *dht);

/* Of both families together. `outside` is IPv4's: IPv6 is not translated. */
ph_dht_status ph_dht_describe(const ph_dht *dht);
/* As ph_dht_client_witnesses, for IPv4. */
size_t ph_dht_witnesses(ph_dht *dht, ph_addr *out, size_t most);
