/* A manager that listens on a Unix socket keeps a random key in a file beside it, which only its
 * own account can read. Whoever shows that key can reach all of the manager's files anyway, so the
 * two may name files to each other in place of sending their bytes. A socket that is forwarded from
 * another machine has no such file. */
#pragma once

#include "common/base/wire.h"
#include "common/config/keys.h"

/* False if the address is no socket's, or the file cannot be made. */
bool local_key_make(const char *address, curve_key_t *key);
void local_key_remove(const char *address);

/* False unless the manager at that address runs on this machine, under this account. */
bool local_key_read(const char *address, curve_key_t *key);

bool local_key_matches(const curve_key_t *key, ProtobufCBinaryData shown);
