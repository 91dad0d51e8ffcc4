/* Before it sends a stream's bytes, a worker offers the file itself to a manager of its own machine
 * and account. The offer rides on the Put that asks where to go on. It is made once: after a failed
 * sync, only the bytes can show whether the file is still whole. */
#pragma once

#include "common/files/file_hashes.h"
#include "common/transfer/file_sender.h"

/* Starts as all zeroes. */
typedef struct {
    bool is_made;
    bool movable;         /* the file is deleted once it is stored */
    file_hashes_t hashes; /* if they are known */
} local_offer_t;

/* Copies them. Takes NULL. */
void local_offer_set_hashes(local_offer_t *self, const file_hashes_t *hashes);
void local_offer_free(local_offer_t *self);

/* Call it before file_sender_request, and give the result to that Put. It may be NULL. */
Pb__LocalFile *local_offer_make(local_offer_t *self, const char *address, file_sender_t *sender,
                                const char *path, arena_t *arena);
