#include "client/octave/native/task_link.h"

#define WAIT_SLICE 0.25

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

bool message_await(jm_mailbox_t *from, double timeout, const jm_message_t **message)
{
    while (timeout == JM_FOREVER || timeout > WAIT_SLICE) {
        if (in_time(jm_receive(from, WAIT_SLICE, message)))
            return true;
        if (timeout != JM_FOREVER)
            timeout -= WAIT_SLICE;
        /* SIGTERM ends Octave only once it runs a statement. */
        mexCallMATLAB(0, NULL, 0, NULL, "jm__yield");
    }
    return in_time(jm_receive(from, timeout, message));
}

void task_link_close(void)
{
    jm_mailbox_close(mailbox);
    jm_disconnect(manager);
    mailbox = NULL;
    manager = NULL;
}
