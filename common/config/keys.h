/* CURVE key pairs. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define KEY_SIZE 32
#define KEY_ID_SIZE 6 /* the start of a public key, by which `jm keys` names it */
#define KEY_TEXT_SIZE (2 * KEY_SIZE + 1)

typedef struct {
    uint8_t bytes[KEY_SIZE];
} curve_key_t;

typedef struct {
    curve_key_t public_key, secret_key;
} key_pair_t;

key_pair_t key_pair_generate(void);
key_pair_t key_pair_from_secret(const curve_key_t *secret);

/* Hexadecimal. */
void key_format(const curve_key_t *key, char text[KEY_TEXT_SIZE]);
bool key_parse(const char *text, curve_key_t *key);
