#include "os/desktop.h"

#include "base/util.h"

bool ph_desktop_started_us(void) {
    return false;
}

void ph_desktop_use_console(bool wanted PH_UNUSED) {}

void ph_desktop_alert(const char *message PH_UNUSED) {}

void ph_desktop_show_icon(const char *url PH_UNUSED) {}

void ph_desktop_claim_links(void) {}
