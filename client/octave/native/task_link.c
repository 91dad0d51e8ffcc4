#include "client/octave/native/task_link.h"

static jm_t *manager;
static jm_job_t own_job;
static jm_mailbox_t *mailbox;

jm_t *task_link_manager(jm_job_t *job)
{
    if (!manager)
        check(jm_connect_as_task(&manager, &own_job, NULL));
    if (job)
        *job = own_job;
    return manager;
}

jm_mailbox_t *task_link_mailbox(void)
{
    jm_t *jm = task_link_manager(NULL);

    if (!mailbox)
        check(jm_mailbox_open(jm, own_job, &mailbox));
    return mailbox;
}

void task_link_close(void)
{
    jm_mailbox_close(mailbox);
    jm_disconnect(manager);
    mailbox = NULL;
    manager = NULL;
}
