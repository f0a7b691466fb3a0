#include "os/terminal.h"

#include <poll.h>
#include <termios.h>
#include <unistd.h>

bool ph_terminal_is(ph_standard_stream stream) {
    return isatty((int)stream);
}

/* Not by libuv, which would make the descriptor non-blocking for the shell as well. */
int ph_terminal_read(char *out, size_t room) {
    pid_t foreground = tcgetpgrp(STDIN_FILENO); /* reading from the background would stop this process */
    if ((foreground > 0 && foreground != getpgrp()) || poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, 0) <= 0)
        return 0;
    ssize_t len = read(STDIN_FILENO, out, room);
    return len > 0 ? (int)len : isatty(STDIN_FILENO) ? 0 : -1; /* Ctrl-D does not end a terminal */
}

void ph_terminal_set_echo(bool shown) {
    struct termios modes;
    if (tcgetattr(STDIN_FILENO, &modes))
        return;
    modes.c_lflag = shown ? modes.c_lflag | ECHO : modes.c_lflag & ~(tcflag_t)ECHO;
    tcsetattr(STDIN_FILENO, TCSANOW, &modes);
}

/* A closing terminal only sends SIGHUP. */
void ph_terminal_outlive(void) {}
