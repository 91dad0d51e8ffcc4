#include "client/octave/native/task_link.h"

#include "client/octave/native/lab_inbox.h"

static jm_t *manager;
static jm_job_t own_job;
static lab_message_t *latest; /* what message_await gave last */

jm_t *task_link_manager(jm_job_t *job)
{
    if (!manager)
        check(jm_connect_as_task(&manager, &own_job, NULL));
    if (job)
        *job = own_job;
    return manager;
}

jm_t *task_link_listening(void)
{
    jm_t *jm = task_link_manager(NULL);

    check(inbox_open(jm, own_job));
    return jm;
}

/* An attempt has one place in its mailbox, so it reads that only through the inbox. */
static jm_status_t message_next(jm_mailbox_t *from, uint64_t kind, double timeout,
                                const jm_message_t **message)
{
    static jm_message_t own;

    if (from)
        return jm_receive(from, timeout, message);
    task_link_listening();
    lab_message_release(&latest);

    jm_status_t status =
        inbox_await((lab_filter_t){LAB_ANY, (int64_t)kind, LAB_ANY}, timeout, &latest);

    *message = latest ? &own : NULL;
    if (latest) {
        inbox_remove(latest);
        own = (jm_message_t){.tag = latest->tag,
                             .data = {latest->data.at, latest->data.count},
                             .from_task = latest->from_task};
    }
    return status;
}

bool message_await(jm_mailbox_t *from, uint64_t kind, double timeout, const jm_message_t **message)
{
    while (timeout == JM_FOREVER || timeout > WAIT_SLICE) {
        if (in_time(message_next(from, kind, WAIT_SLICE, message)))
            return true;
        if (timeout != JM_FOREVER)
            timeout -= WAIT_SLICE;
        signals_handle();
    }
    return in_time(message_next(from, kind, timeout, message));
}

void task_link_close(void)
{
    lab_message_release(&latest);
    inbox_close();
    jm_disconnect(manager);
    manager = NULL;
}
