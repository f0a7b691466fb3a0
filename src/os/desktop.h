/* Being a program of the desktop, with no terminal. Only Windows has this: elsewhere a launcher runs `ui` as it is. */
#pragma once

#include <stdbool.h>

/* Whether this process was started by a click or at log-in, so that nobody reads what it prints. */
bool ph_desktop_started_us(void);
/* For such a process: has a console of its own, or gives up the one that the system made for it. */
void ph_desktop_use_console(bool wanted);
/* Shows a message to the user of such a process, and waits until it is dismissed. */
void ph_desktop_alert(const char *message);

/* Gives such a process an icon in the tray until it ends, which opens `url` and can ask it to stop (os/signals.h). */
void ph_desktop_show_icon(const char *url);
/* Has this user's `porthole:` links opened by this program, unless one that is still there opens them already. */
void ph_desktop_claim_links(void);
