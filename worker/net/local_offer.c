#include "worker/net/local_offer.h"

#include "common/net/local_key.h"

#include <stdlib.h>

void local_offer_set_hashes(local_offer_t *self, const file_hashes_t *hashes)
{
    if (!hashes || file_hashes_leaves_size(hashes) > PAGE_BYTES)
        return;
    local_offer_free(self);
    self->hashes = *hashes;
    self->hashes.leaves = mem_copy(hashes->leaves, file_hashes_leaves_size(hashes));
}

void local_offer_free(local_offer_t *self)
{
    free((void *)self->hashes.leaves);
    self->hashes = (file_hashes_t){0};
}

Pb__LocalFile *local_offer_make(local_offer_t *self, const char *address, file_sender_t *sender,
                                const char *path, arena_t *arena)
{
    Pb__LocalFile local = PB__LOCAL_FILE__INIT;
    curve_key_t key;

    if (self->is_made || !sender->ended || sender->sent > 0)
        return NULL;
    self->is_made = true;
    if (!local_key_read(address, &key))
        return NULL;
    sender->must_probe = true;
    local.key = (ProtobufCBinaryData){sizeof key, arena_copy(arena, &key, sizeof key)};
    local.path = (char *)path;
    local.movable = self->movable;
    local.checksum = self->hashes.checksum;
    local.leaves = (ProtobufCBinaryData){file_hashes_leaves_size(&self->hashes),
                                         (uint8_t *)self->hashes.leaves};
    return arena_copy(arena, &local, sizeof local);
}
