/* This process's standard streams. */
#pragma once

#include "base/util.h"

typedef enum { PH_STDIN, PH_STDOUT, PH_STDERR } ph_standard_stream;

/* Whether a person is there. A terminal that is written to understands ANSI's sequences. */
bool ph_terminal_is(ph_standard_stream stream);
/* What has been typed, without waiting, and without changing standard input for the other programs that share it.
 * Returns the number of bytes, which may be 0, or -1 if no more will ever come. */
int ph_terminal_read(char *out, size_t room);
/* Whether what is typed is shown. */
void ph_terminal_set_echo(bool shown);
/* For a command whose stop takes long, before it does anything: a closing terminal then leaves it all the time that it
 * needs. On Windows the command is run again in a second process, and this call then never returns. */
void ph_terminal_outlive(void);
