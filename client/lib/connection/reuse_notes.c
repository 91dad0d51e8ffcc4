#include "client/lib/connection/reuse_notes.h"

const Pb__JobInfo *reuse_notes_ask(jm_t *jm, call_t *call, jm_job_t job, uint32_t from_task)
{
    Pb__Describe *describe = CALL_BEGIN(call, DESCRIBE);

    describe->job = job;
    describe->reuse_from = from_task;
    return CALL_RUN(jm, call, JOB);
}

const char *reuse_note_tasks(arena_t *arena, const Pb__ReuseNote *note)
{
    return note->first == note->last ? arena_format(arena, "task %u", note->first)
                                     : arena_format(arena, "tasks %u-%u", note->first, note->last);
}
