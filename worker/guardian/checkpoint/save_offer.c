#include "worker/guardian/checkpoint/save_offer.h"

#include "common/base/fs.h"
#include "common/files/patch_plan.h"
#include "worker/guardian/guardian.h"

#include <stdlib.h>

/* Fewer chunks than a client makes, since the guardian's memory counts against its task. */
#define COARSER 4

/* If it cannot be read it has none, and nothing is copied from it. */
static void chunks_ensure(save_file_t *save, unsigned bits)
{
    if (save->chunk_bits == bits)
        return;

    chunker_t *chunker = chunker_new(bits);
    uint8_t *buffer = mem_resize(NULL, BULK_CHUNK);
    bool read = true;

    for (uint64_t at = 0; read && at < save->id.size; at += BULK_CHUNK) {
        size_t size = MIN(BULK_CHUNK, save->id.size - at);

        if ((read = fs_read_at(save->fd, buffer, size, at)))
            chunker_add(chunker, buffer, size);
    }
    free(buffer);
    free(save->chunks.at);
    save->chunks = chunker_finish(&chunker);
    save->chunks.count = read ? save->chunks.count : 0;
    save->chunk_bits = bits;
}

static void steps_add(frames_t *frames, save_file_t *save, save_file_t *stored)
{
    unsigned bits = chunk_bits_choose(COARSER * save->id.size, stored->chunk_bits);

    chunks_ensure(stored, bits);
    chunks_ensure(save, bits);

    patch_plan_t plan = patch_plan_make(&stored->chunks, &save->chunks, NULL, NULL);

    for (size_t i = 0; plan.size < plan.made_size && i < plan.steps.count; i++)
        frames_add(frames, &plan.steps.at[i].step, sizeof(patch_step_t));
    free(plan.steps.at);
}

void save_offer(save_file_t *save, save_file_t *stored, const set_place_t *place)
{
    guardian_t *guardian = place->guardian;
    guardian_saved_t saved = {guardian->preparation.exec_id, place->task, save->id,
                              stored ? stored->id : (save_t){0}, save->digest};

    free(save->spooled);
    save->spooled = NULL;
    frames_put(&guardian->frames, GUARDIAN_SAVED, &saved, sizeof saved);
    if (stored && save->id.size >= INLINE_LIMIT)
        steps_add(&guardian->frames, save, stored);
    frames_flush(&guardian->frames);
}
