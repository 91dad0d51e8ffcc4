/* A job's messages. */
#pragma once

#include "jobmanager/core/state/outbox.h"

/* As `to_task`: for a client alone, and gone once one has received it. */
#define NOTE_TO_CLIENT UINT32_MAX
#define NOTE_TO_QUEUES (UINT32_MAX - 1) /* of a client, which reads them apart from the rest */

static inline bool note_is_for_client(uint32_t to_task)
{
    return to_task >= NOTE_TO_QUEUES;
}

bool mark_has_reached(job_t *job, uint64_t sender, uint64_t sequence);
bool mark_is_new(core_t *core, job_t *job, uint64_t sender, uint64_t sequence);
void mail_restart(core_t *core, job_t *job);
void mail_acknowledge(core_t *core, job_t *job, const Pb__Message *message);
bool mail_answer(core_t *core, reply_to_t to, job_t *job, const Pb__Message *message,
                 bool even_if_empty);
