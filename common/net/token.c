/* After its prefix a token is base64url of: key, secret, name, NUL, address, NUL, checksum. */
#include "common/net/token.h"

#include "common/base/limits.h"
#include "common/files/id_hash.h"

#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PREFIX "jm1_"
#define SECRET_SIZE 20
#define CHECKSUM_SIZE 4
#define TOKEN_LIMIT (8 * KIB)
#define ENCODING sodium_base64_VARIANT_URLSAFE_NO_PADDING
#define BLANKS " \t\r\n"

static key_pair_t keys_from_secret(const uint8_t *secret)
{
    curve_key_t key;

    crypto_hash_sha256(key.bytes, secret, SECRET_SIZE);
    return key_pair_from_secret(&key);
}

char *token_make(const profile_t *profile, curve_key_t *key)
{
    key_pair_t random = key_pair_generate();
    const uint8_t *secret = random.secret_key.bytes;
    bytes_t bytes = {0};

    *key = keys_from_secret(secret).public_key;
    bytes_append(&bytes, &profile->manager_key, KEY_SIZE);
    bytes_append(&bytes, secret, SECRET_SIZE);
    bytes_append(&bytes, profile->manager, strlen(profile->manager) + 1);
    bytes_append(&bytes, profile->address, strlen(profile->address) + 1);
    bytes_append(&bytes, id_hash_of(bytes.at, bytes.count).bytes, CHECKSUM_SIZE);

    size_t size = sodium_base64_encoded_len(bytes.count, ENCODING);
    char *encoded = sodium_bin2base64(mem_zeroed(size), size, bytes.at, bytes.count, ENCODING);
    char *token = mem_format(PREFIX "%s", encoded);

    free(encoded);
    free(bytes.at);
    return token;
}

static bool text_take(const uint8_t **next, const uint8_t *end, char *out, size_t size)
{
    size_t length = strnlen((const char *)*next, (size_t)(end - *next));

    if (*next + length == end || length >= size)
        return false;
    memcpy(out, *next, length + 1);
    *next += length + 1;
    return true;
}

static bool token_decode(const char *text, profile_t *profile)
{
    uint8_t bytes[TOKEN_LIMIT];
    size_t size;

    if (sodium_base642bin(bytes, sizeof bytes, text, strlen(text), BLANKS, &size, NULL, ENCODING) ||
        size < KEY_SIZE + SECRET_SIZE + CHECKSUM_SIZE)
        return false;

    const uint8_t *next = bytes + KEY_SIZE + SECRET_SIZE;
    const uint8_t *end = bytes + size - CHECKSUM_SIZE;

    *profile = (profile_t){.keys = keys_from_secret(bytes + KEY_SIZE)};
    memcpy(&profile->manager_key, bytes, KEY_SIZE);
    return memcmp(id_hash_of(bytes, size - CHECKSUM_SIZE).bytes, end, CHECKSUM_SIZE) == 0 &&
           text_take(&next, end, profile->manager, sizeof profile->manager) &&
           text_take(&next, end, profile->address, sizeof profile->address);
}

bool token_parse(const char *text, profile_t *profile, fault_t *fault)
{
    char line[TOKEN_LIMIT];

    if (strcmp(text, "-") == 0 && !(text = fgets(line, sizeof line, stdin)))
        return fault_set(fault, FAULT_INPUT, "there is no token on standard input");
    text += strspn(text, BLANKS "\xEF\xBB\xBF");
    if (strncmp(text, PREFIX, strlen(PREFIX)) != 0)
        return fault_set(fault, FAULT_INPUT,
                         "that is not a token: one starts with '" PREFIX
                         "', and an admin makes it with 'jm invite'");
    return token_decode(text + strlen(PREFIX), profile) ||
           fault_set(fault, FAULT_INPUT,
                     "the token is cut short or mistyped: copy the whole of it again");
}
