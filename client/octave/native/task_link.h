/* The running task's own connection to the manager, made when it is first needed. */
#pragma once

#include "client/octave/native/binding.h"

/* A message with a lower tag is text, as `jm send --tag` gives. Those of labs count on from
 * TAG_LAB. */
#define TAG_VALUE (UINT64_C(1) << 62)
#define TAG_QUEUE (TAG_VALUE - 1)
#define TAG_CLAIM (TAG_VALUE - 2)
#define TAG_LAB (TAG_VALUE | TAG_VALUE >> 1)

jm_t *task_link_manager(jm_job_t *job);

/* The same, once the inbox is open. */
jm_t *task_link_listening(void);

/* As jm_receive, but false on a timeout, and Octave gets to act on signals meanwhile. NULL is
 * the task's own mailbox, which gives only that kind of lab_link.h and keeps the others. */
bool message_await(jm_mailbox_t *from, uint64_t kind, double timeout, const jm_message_t **message);

/* Before the task's answer, which ends its credential. */
void task_link_close(void);
