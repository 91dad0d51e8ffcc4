#include "common/config/keys.h"

#include <sodium.h>
#include <stdlib.h>
#include <string.h>

key_pair_t key_pair_generate(void)
{
    curve_key_t secret;

    if (sodium_init() < 0)
        abort();
    randombytes_buf(secret.bytes, KEY_SIZE);
    return key_pair_from_secret(&secret);
}

key_pair_t key_pair_from_secret(const curve_key_t *secret)
{
    key_pair_t pair = {.secret_key = *secret};

    if (sodium_init() < 0)
        abort();
    crypto_scalarmult_base(pair.public_key.bytes, secret->bytes);
    return pair;
}

void key_format(const curve_key_t *key, char text[KEY_TEXT_SIZE])
{
    sodium_bin2hex(text, KEY_TEXT_SIZE, key->bytes, KEY_SIZE);
}

bool key_parse(const char *text, curve_key_t *key)
{
    size_t size = 0;

    return sodium_hex2bin(key->bytes, KEY_SIZE, text, strlen(text), NULL, &size, NULL) == 0 &&
           size == KEY_SIZE;
}
