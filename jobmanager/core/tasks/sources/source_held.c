#include "jobmanager/core/tasks/sources/source_held.h"
#include "jobmanager/core/state/indexes.h"

#include <string.h>

held_t *file_held(core_t *core, const file_name_t *name)
{
    const job_t *job = name->job ? job_find(core, name->job) : NULL;
    held_t *held = job ? held_find(job, name->task, name->stream) : NULL;

    return held && held->row.attempt == name->attempt ? held : NULL;
}

static void file_start_over(core_t *core, file_copies_t *file)
{
    copy_t *copy, *next;

    TAILQ_FOREACH_SAFE (copy, &file->copies, in_file, next) {
        if (copy->whole) {
            copy_remove(core, copy);
            continue;
        }
        for (size_t i = 0; i < STRIPES; i++)
            copy->stripes[i].received = 0;
        copy->must_tell = true;
        copy->failures = 0;
        copy_unsettle(core, copy);
    }
}

void holder_offer(core_t *core, const held_t *held, copy_t *fetch)
{
    file_copies_t *file = fetch->file;
    const worker_t *holder = held_holder(core, held);

    if (file->has_digest && memcmp(&file->digest, &held->row.digest, DIGEST_SIZE) != 0)
        file_start_over(core, file);
    memcpy(&file->digest, &held->row.digest, DIGEST_SIZE);
    file->has_digest = true;
    file->size = held->row.size;
    if (holder && holder->peer && !copy_find(file, node_of(core, holder)))
        copy_set_whole(core, copy_add(core, &file->name, node_of(core, holder)));
}
