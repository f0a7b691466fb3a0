/* What the three files of the hosting machine share. For those alone. */
#pragma once

#include "hosting/machine.h"

static inline void ph_machine_do(ph_machine *machine, ph_machine_action action) {
    machine->config.act(machine->config.context, &action);
}

static inline const ph_events *ph_machine_events(const ph_machine *machine) {
    return machine->config.conditions->events;
}

/* machine.c: leaves the way towards serving, or serving itself. */
void ph_machine_wind_down(ph_machine *machine, ph_ending ending, const char *why);

/* serving.c */
void ph_machine_serve(ph_machine *machine, const ph_machine_view *view, uint64_t now_ms);
void ph_machine_save(ph_machine *machine, ph_save_order order);
void ph_machine_record_save(ph_machine *machine, const ph_save_result *result, uint64_t now_ms);
void ph_machine_note_sitting(ph_machine *machine);

/* requests.c */
void ph_machine_pursue_wish(ph_machine *machine, const ph_machine_view *view, uint64_t now_ms);
/* Makes the wish of a guest that is leaving, if there is a host who could grant it. */
void ph_machine_wish_version(ph_machine *machine, const ph_machine_view *view, uint64_t now_ms);
/* The name of somebody, perhaps us, who has that wish and the right to it; or NULL. */
const char *ph_machine_wished_by(const ph_machine *machine, const ph_room_view *room, ph_wish what);
