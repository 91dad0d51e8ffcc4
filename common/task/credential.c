/* The text is the fixed fields in hexadecimal, "@", and the address. It never leaves its host, so
 * the fields are in that host's byte order. */
#include "common/task/credential.h"

#include <sodium.h>
#include <string.h>

#define FIXED_SIZE offsetof(credential_t, address)

void credential_issue(credential_t *self, const curve_key_t *ticket_secret, uint32_t task,
                      uint32_t attempt)
{
    self->task = task;
    self->attempt = attempt;
    self->proof = ticket_prove(ticket_secret, task, attempt);
}

char *credential_format(const credential_t *self, arena_t *arena)
{
    char fixed[2 * FIXED_SIZE + 1];

    sodium_bin2hex(fixed, sizeof fixed, (const unsigned char *)self, FIXED_SIZE);
    return arena_format(arena, "%s@%s", fixed, self->address);
}

bool credential_parse(const char *text, credential_t *self)
{
    const char *at = strchr(text, '@');

    if (!at || at - text != 2 * FIXED_SIZE || strlen(at) > sizeof self->address ||
        sodium_hex2bin((unsigned char *)self, FIXED_SIZE, text, 2 * FIXED_SIZE, NULL, NULL, NULL) !=
            0)
        return false;
    memcpy(self->address, at + 1, strlen(at));
    return true;
}
