#include "os/browser.h"

#include "os/unix/helper_program.h"

void ph_browser_open(uv_loop_t *loop, const char *url) {
    ph_helper_program_launch(loop, (const char *[]){"open", url, NULL});
}
