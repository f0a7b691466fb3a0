/* A QR code on the terminal. */
#pragma once

void ph_qr_print(const char *text);
