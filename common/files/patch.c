#include "common/files/patch.h"

#include "common/base/fs.h"

#include <endian.h>
#include <errno.h>

static bool malformed(void)
{
    errno = EBADMSG;
    return false;
}

bool patch_made_size(int patch, uint64_t *size)
{
    if (!fs_read_at(patch, size, sizeof *size, 0))
        return false;
    *size = le64toh(*size);
    return *size <= OUTPUT_LIMIT || malformed();
}

static bool cursor_advance(patch_cursor_t *self, int patch)
{
    patch_step_t step;

    if (self->step.length > 0 && self->step.length < PATCH_SHORTEST)
        return malformed();
    if (!fs_read_at(patch, &step, sizeof step, self->next_at))
        return false;
    step = (patch_step_t){le64toh(step.length), le64toh(step.from)};

    bool literal = step.from == PATCH_LITERAL;

    if (step.length == 0 || step.length > OUTPUT_LIMIT || (!literal && step.from > OUTPUT_LIMIT))
        return malformed();
    *self = (patch_cursor_t){step, self->start + self->step.length,
                             self->next_at + sizeof step + (literal ? step.length : 0)};
    return true;
}

bool patch_read(patch_cursor_t *cursor, int patch, int original, void *buffer, size_t size,
                uint64_t offset)
{
    if (cursor->next_at == 0 || offset < cursor->start)
        *cursor = (patch_cursor_t){.next_at = sizeof(uint64_t)};
    for (size_t done = 0, taken; done < size; done += taken) {
        while (offset + done - cursor->start >= cursor->step.length)
            if (!cursor_advance(cursor, patch))
                return false;

        bool literal = cursor->step.from == PATCH_LITERAL;
        uint64_t within = offset + done - cursor->start;
        uint64_t from = literal ? cursor->next_at - cursor->step.length : cursor->step.from;

        taken = MIN(size - done, cursor->step.length - within);
        if (!fs_read_at(literal ? patch : original, (char *)buffer + done, taken, from + within))
            return false;
    }
    return true;
}
