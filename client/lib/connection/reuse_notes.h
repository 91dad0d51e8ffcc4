/* What the manager found when it compared the inputs of a job with --reuse. */
#pragma once

#include "client/lib/connection/channel.h"

/* A page of them, in the call's arena; or NULL. */
const Pb__JobInfo *reuse_notes_ask(jm_t *jm, call_t *call, jm_job_t job, uint32_t from_task);

/* Such as "task 7" or "tasks 1-6". */
const char *reuse_note_tasks(arena_t *arena, const Pb__ReuseNote *note);
