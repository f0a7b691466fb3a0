/* Invites as QR codes on a terminal. */
#pragma once

#include "base/event.h"
#include "config/arguments.h"

extern const ph_option ph_option_qr;

/* The output for a command that may come to host: with that option, it draws the invite too. */
const ph_events *ph_qr_output(const ph_args *args);
