/* Windows ends every program of a closing console within five seconds, which is too few for a game to save and a friend
 * to fetch that. So the work goes to a second process with no console. The first stays as its proxy there: it passes
 * on output, typing and Ctrl-C, and its end asks the second to stop. ph_terminal_outlive makes the two. */
#pragma once

/* At the start of any process: if it has a proxy, it obeys that from now on. */
void ph_console_proxy_obey(void);
