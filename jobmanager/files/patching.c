/* Makes a blob from a patch and one of its owner's earlier blobs. The bytes take the same way in as
 * any that are sent, so they are checked and stored alike. */
#include "common/base/fs.h"
#include "jobmanager/files/serving.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#define PATCH_STEP (4 * MIB) /* for one request; other transfers have their turns in between */

static int blob_open(const place_t *place, ProtobufCBinaryData digest)
{
    return digest.len == DIGEST_SIZE ? open(stored_pool_path(place->arena, place->name.folder.owner,
                                                             (const digest_t *)digest.data),
                                            O_RDONLY | O_CLOEXEC)
                                     : -1;
}

static bool stretch_make(const place_t *place, part_t *part, int original, Pb__Put *put)
{
    int patch = blob_open(place, put->patch);

    if (patch < 0)
        return false;
    if (memcmp(&part->patch, put->patch.data, DIGEST_SIZE) != 0) {
        memcpy(&part->patch, put->patch.data, DIGEST_SIZE);
        part->cursor = (patch_cursor_t){0};
    }
    put->data.len = MIN(put->size - put->offset, PATCH_STEP);
    put->data.data = arena_alloc(place->arena, put->data.len);
    put->finish = put->offset + put->data.len == put->size;
    return fs_close(patch, patch_read(&part->cursor, patch, original, put->data.data, put->data.len,
                                      put->offset));
}

void part_patch(const place_t *place, part_t *part, const Pb__Put *put, Pb__Stored *stored)
{
    int original = blob_open(place, put->original);
    Pb__Put made = *put;

    stored->has_original = original >= 0;
    made.offset = stored->size;
    if (original >= 0 && put->patch.len &&
        !(made.offset <= made.size && stretch_make(place, part, original, &made) &&
          part_put(place, part, &made, stored))) {
        part_empty(part);
        *stored = (Pb__Stored)PB__STORED__INIT;
    }
    fs_close_quietly(original);
}
