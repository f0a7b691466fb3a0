/* Prints the CPU time of one bare Ed25519 check of an announce's size, in microseconds. */
#include <sodium.h>
#include <stdio.h>
#include <time.h>

enum { ROUNDS = 5000 };

int main(void) {
    uint8_t key[crypto_sign_PUBLICKEYBYTES], secret[crypto_sign_SECRETKEYBYTES], signature[crypto_sign_BYTES];
    static const uint8_t message[270];
    if (sodium_init() < 0)
        return 1;
    int failures = 0;
    clock_t spent = 0;
    for (int i = 0; i < ROUNDS; i++) {
        /* Fresh keys, as a tracker meets them: one signature over and over would train the branch predictor. */
        crypto_sign_keypair(key, secret);
        crypto_sign_detached(signature, NULL, message, sizeof message, secret);
        spent -= clock();
        failures += crypto_sign_verify_detached(signature, message, sizeof message, key) != 0;
        spent += clock();
    }
    printf("%f\n", 1e6 * (double)spent / CLOCKS_PER_SEC / ROUNDS);
    return failures;
}
