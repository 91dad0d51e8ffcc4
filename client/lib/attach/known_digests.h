/* Digests that earlier submissions worked out, each under a key that only the same bytes can have.
 */
#pragma once

#include "client/lib/attach/memo.h"
#include "common/files/digest.h"

typedef struct {
    uint8_t bytes[16];
} digest_key_t;

typedef struct known_digests known_digests_t;

digest_key_t digest_key_of(const void *data, size_t size);

known_digests_t *known_digests_open(memos_t *memos);

/* Saves what it has been told, together with what other programs have saved meanwhile. */
void known_digests_close(known_digests_t **self);

/* Finds only what was saved earlier. */
bool known_digests_find(known_digests_t *self, digest_key_t key, digest_t *digest);
void known_digests_add(known_digests_t *self, digest_key_t key, const digest_t *digest);
void known_digests_forget(known_digests_t *self, digest_key_t key);
