#include "common/files/patch_plan.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>

static uint64_t chunk_start(const chunks_t *chunks, const chunk_t *chunk)
{
    return chunk == chunks->at ? 0 : chunk[-1].end;
}

static int hash_order(const void *one, const void *other)
{
    return memcmp((*(const chunk_t *const *)one)->hash, (*(const chunk_t *const *)other)->hash,
                  sizeof((chunk_t){0}).hash);
}

/* `from` is where these next bytes lie in the original, or PATCH_LITERAL. */
static void plan_extend(patch_plan_t *self, uint64_t from, uint64_t length)
{
    patch_step_t *last = self->steps.count ? &self->steps.at[self->steps.count - 1].step : NULL;

    if (last && from == (last->from == PATCH_LITERAL ? PATCH_LITERAL : last->from + last->length)) {
        last->length += length;
    } else {
        VECTOR_PUSH(self->steps, (planned_step_t){{length, from}, self->size, self->made_size});
        self->size += sizeof(patch_step_t);
    }
    self->size += from == PATCH_LITERAL ? length : 0;
    self->made_size += length;
}

patch_plan_t patch_plan_make(const chunks_t *original, const chunks_t *made, patch_source_t *source,
                             void *context)
{
    patch_plan_t self = {.size = sizeof self.made_size, .source = source, .context = context};
    const chunk_t **by_hash = mem_zeroed((original->count + 1) * sizeof *by_hash);
    size_t next = 0; /* tried first, so that a run of equal chunks is one step */

    for (size_t i = 0; i < original->count; i++)
        by_hash[i] = &original->at[i];
    qsort(by_hash, original->count, sizeof *by_hash, hash_order);
    for (size_t i = 0; i < made->count; i++) {
        const chunk_t *chunk = &made->at[i];
        const chunk_t *expected = next < original->count ? &original->at[next] : NULL;
        const chunk_t **same =
            expected && hash_order(&chunk, &expected) == 0
                ? &expected
                : bsearch(&chunk, by_hash, original->count, sizeof *by_hash, hash_order);

        next = same ? (size_t)(*same - original->at) + 1 : next;
        plan_extend(&self, same ? chunk_start(original, *same) : PATCH_LITERAL,
                    chunk->end - chunk_start(made, chunk));
    }
    free(by_hash);
    return self;
}

static uint64_t step_size(const planned_step_t *planned)
{
    return sizeof planned->step + (planned->step.from == PATCH_LITERAL ? planned->step.length : 0);
}

static int step_holding(const void *offset, const void *element)
{
    const planned_step_t *planned = element;
    uint64_t wanted = *(const uint64_t *)offset;

    return wanted < planned->at ? -1 : wanted >= planned->at + step_size(planned);
}

static size_t numbers_read(const void *numbers, size_t length, uint64_t skipped, void *buffer,
                           size_t room)
{
    size_t taken = MIN(length - skipped, room);

    memcpy(buffer, (const char *)numbers + skipped, taken);
    return taken;
}

/* Returns how many bytes it has read, or 0 for an error. */
static size_t plan_read_some(const patch_plan_t *self, uint64_t offset, void *buffer, size_t room)
{
    uint64_t made_size = htole64(self->made_size);

    if (offset < sizeof made_size)
        return numbers_read(&made_size, sizeof made_size, offset, buffer, room);

    const planned_step_t *planned =
        bsearch(&offset, self->steps.at, self->steps.count, sizeof *planned, step_holding);
    patch_step_t step = {htole64(planned->step.length), htole64(planned->step.from)};
    uint64_t within = offset - planned->at;
    size_t taken = MIN(step_size(planned) - within, room);

    if (within < sizeof step)
        return numbers_read(&step, sizeof step, within, buffer, room);
    return self->source(self->context, planned->start + within - sizeof step, buffer, taken) ? taken
                                                                                             : 0;
}

bool patch_plan_read(void *plan, uint64_t offset, void *buffer, size_t size)
{
    for (size_t done = 0, taken; done < size; done += taken)
        if (!(taken = plan_read_some(plan, offset + done, (char *)buffer + done, size - done)))
            return false;
    return true;
}
