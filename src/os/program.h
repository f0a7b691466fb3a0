/* What a process needs before anything else. */
#pragma once

/* The first call in main. It may not return: os/process.h starts this program again as its helper. */
void ph_program_start(int argc, char **argv);
