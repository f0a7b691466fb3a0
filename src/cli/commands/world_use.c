#include "cli/operation.h"

const ph_command ph_command_world_use = {
    .name = "world use",
    .group = PH_GROUP_WORLDS,
    .operation = "use",
    .operands = "WORLD VERSION",
    .summary = "Make a version the newest, for everyone: go back, or settle a fork",
    .details = PH_WORLD_OPERAND_HELP
    "\nVERSION is one that `world log` shows, or \"newest\" to keep things as they are after a fork. Nothing is "
    "deleted.\nA game that Porthole runs, here or at a friend's, is saved, stopped and started on it. With nothing "
    "running, friends get your choice when you next meet. It needs the right to host.",
    .examples = (const char *const[]){"porthole world use valley 41-9f3c", "porthole world use valley newest", NULL},
};
