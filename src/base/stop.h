/* How urgently something has been asked to stop. It only ever rises, so asking twice changes nothing. */
#pragma once

typedef enum {
    PH_STOP_NONE,
    PH_STOP_GENTLY, /* the game saves, and a friend gets the last version */
    PH_STOP_NOW,    /* the user has insisted: the game is killed, and nobody is waited for */
} ph_stop_level;
