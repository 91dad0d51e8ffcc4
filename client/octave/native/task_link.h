/* The running task's own connection to the manager, made when it is first needed. */
#pragma once

#include "client/octave/native/binding.h"

/* A message's tag. A lab's own tags count on from the last. */
enum {
    TAG_TEXT, /* as `jm send` gives */
    TAG_VALUE,
    TAG_LAB_FINISHED,
    TAG_LAB,
};

jm_t *task_link_manager(jm_job_t *job);
jm_mailbox_t *task_link_mailbox(void);

/* As jm_receive, but false on a timeout, and Octave gets to act on signals meanwhile. */
bool message_await(jm_mailbox_t *from, double timeout, const jm_message_t **message);

/* Before the task's answer, which ends its credential. */
void task_link_close(void);
