/* Makes a blob from a patch and one of its owner's earlier blobs, or a save from an earlier one.
 * The bytes take the same way in as any that are sent, so they are checked and stored alike. */
#include "common/base/fs.h"
#include "jobmanager/files/serving.h"

#include <errno.h>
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

/* `fresh` is what is left of the Put's own bytes. */
static bool step_follow(patch_step_t step, int earlier, ProtobufCBinaryData *fresh, uint8_t *made)
{
    if (step.from != PATCH_LITERAL)
        return step.from <= OUTPUT_LIMIT && fs_read_at(earlier, made, step.length, step.from);
    if (step.length == 0 || step.length > fresh->len)
        return false;
    memcpy(made, fresh->data, step.length);
    fresh->data += step.length;
    fresh->len -= step.length;
    return true;
}

bool put_follow_steps(const place_t *place, Pb__Put *put)
{
    stored_name_t name = {place->name.folder, place->name.task, put->earlier->attempt,
                          .stream = put->earlier->stream};
    bool sound = stream_is_save(place->name.stream) && stream_is_save(name.stream) &&
                 put->n_steps <= 2 * (BULK_WINDOW / PATCH_SHORTEST + 2);
    int earlier = sound ? open(stored_path(place->arena, &name), O_RDONLY | O_CLOEXEC) : -1;
    ProtobufCBinaryData fresh = put->data, *made = &put->data;

    *made = (ProtobufCBinaryData){0, arena_alloc(place->arena, BULK_WINDOW)};
    sound = earlier >= 0;
    for (size_t i = 0; sound && i + 1 < put->n_steps; i += 2) {
        patch_step_t step = {put->steps[i], put->steps[i + 1]};

        sound = step.length <= BULK_WINDOW - made->len &&
                step_follow(step, earlier, &fresh, made->data + made->len);
        made->len += sound ? step.length : 0;
    }
    fs_close_quietly(earlier);
    errno = EBADMSG;
    return sound;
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
