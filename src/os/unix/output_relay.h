/* Passes a command's output on from within its guardian, with a copy for the owner. The command never sees a failed
 * write, which could end it while it saves, whatever becomes of the terminal or the owner. */
#pragma once

/* Fills in what the command should have as its standard output and error, which may be one descriptor. The caller
 * closes them once the command has them. They are ours, unchanged, if the system has no pipe to give. */
void ph_output_relay_open(int copy_fd, int outputs[2]);
/* Starts its threads, which must come after the fork. */
void ph_output_relay_start(void);
/* Waits briefly for the rest. */
void ph_output_relay_drain(void);
