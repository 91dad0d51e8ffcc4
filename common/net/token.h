/* A token: one word, safe in a shell, with a manager's name, address and public key, and a secret
 * that yields a key pair good only for joining. */
#pragma once

#include "common/config/profile.h"

/* A new token for the manager in `profile`, to free(), and the public key to Invite. */
char *token_make(const profile_t *profile, curve_key_t *key);

/* The profile to Join with; its user is "". The text "-" stands for a line of standard input. */
bool token_parse(const char *text, profile_t *profile, fault_t *fault);
