/* Examines what this network allows, and says in plain words what to expect and what would help. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <uv.h>

typedef struct ph_doctor ph_doctor;

/* Everything is copied. */
typedef struct {
    const char *server; /* a valid SERVER, or NULL */
    const char *stun;   /* "host" or "host:port", or NULL */
    bool port_mapping;  /* may map a port on the router for a moment */
    bool port_search;
    const char *dht; /* the setting, as in dht/dht.h; or NULL. With a server the DHT is left alone */
} ph_doctor_config;

/* Called once, from the loop, within about 6 s; the doctor is then gone. `report` is borrowed, and has the fields of
 * the `doctor` event that docs/troubleshooting.md lists. For people there are "findings", a list of {topic, title,
 * state: good|poor|bad|unknown, text}, and the lists of sentences "expect" and "advice". "advice_reasons"
 * names each piece of advice, for a front end that knows the step to take. */
typedef void ph_doctor_done_fn(void *context, json_t *report);

ph_doctor *ph_doctor_new(uv_loop_t *loop, const ph_doctor_config *config, ph_doctor_done_fn *done, void *context);
/* Gives up before `done`. NULL is fine. */
void ph_doctor_close(ph_doctor *doctor);
