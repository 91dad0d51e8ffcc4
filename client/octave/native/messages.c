/* jmsend and jmreceive. Each command starts with a cluster and a job, or 0 and 0 for a task's own.
 * A string travels as its bytes, so that commands and other languages can read and write it. */
#include "client/octave/native/lab_link.h"
#include "client/octave/native/task_link.h"
#include "client/octave/native/value.h"

/* send(cluster, job, group, task, value, is_text) */
static void message_send(const mex_call_t *call)
{
    bytes_t value RELEASED_BY(bytes_release) = {0};
    jm_job_t job = (jm_job_t)in_number(call, 1);
    jm_t *jm = in_number(call, 0) != 0 ? in_held(call, 0, HELD_CLUSTER) : task_link_manager(&job);
    const char *group = in_text(call, 2);
    jm_message_t message = {.to_task = (uint32_t)in_number(call, 3)};

    if (in_number(call, 5) != 0) {
        message.data = in_bytes(call, 4);
    } else {
        value_write(&value, call->in[4], NULL);
        message.tag = TAG_VALUE;
        message.data = (jm_bytes_t){value.at, value.count};
    }
    check(jm_send(jm, job, group[0] ? group : NULL, &message, 1));
}

static void mailbox_release(jm_mailbox_t **mailbox)
{
    jm_mailbox_close(*mailbox);
}

/* [value, task] = receive(cluster, job, timeout); both are [] if none came. */
static void message_receive(const mex_call_t *call)
{
    jm_mailbox_t *clients RELEASED_BY(mailbox_release) = NULL;
    const jm_message_t *message = NULL;

    if (in_number(call, 0) != 0)
        check(jm_mailbox_open(in_held(call, 0, HELD_CLUSTER), (jm_job_t)in_number(call, 1),
                              &clients));

    while (message_await(clients, LAB_FOREIGN, in_timeout(call, 2), &message) && message) {
        jm_bytes_t data = message->data;

        if (message->tag >= TAG_LAB || message->tag == TAG_QUEUE || message->tag == TAG_CLAIM)
            continue;
        out_array(call, 0,
                  message->tag == TAG_VALUE ? value_read(&data)
                                            : array_from_bytes(data, mxCHAR_CLASS));
        out_number(call, 1, message->from_task);
        return;
    }
    out_array(call, 0, mxCreateDoubleMatrix(0, 0, mxREAL));
    out_array(call, 1, mxCreateDoubleMatrix(0, 0, mxREAL));
}

const command_t message_commands[] = {
    {"send", message_send, 6},
    {"receive", message_receive, 3},
    {0},
};
