/* What a process needs before anything else. */
#pragma once

/* The first call in main. */
void ph_program_start(int argc, char **argv);
