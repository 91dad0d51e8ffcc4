/* The client's side of a pool's labs. A session has one set of them at a time. */
#include "client/octave/native/lab_link.h"
#include "client/octave/native/value.h"

static jm_t *manager;
static lab_reader_t reader;

static void labs_disconnect(const mex_call_t *call)
{
    (void)call;
    lab_reader_close(&reader);
}

/* labs_connect(cluster, job) */
static void labs_connect(const mex_call_t *call)
{
    lab_reader_close(&reader);
    manager = in_held(call, 0, HELD_CLUSTER);
    reader.job = (jm_job_t)in_number(call, 1);
    check(jm_mailbox_open(manager, reader.job, &reader.mailbox));
}

static void connection_require(void)
{
    if (!reader.mailbox)
        fail("invalid", "there are no labs");
}

static void tasks_send(const mex_call_t *call, uint64_t kind, const mxArray *values)
{
    size_t count = mxGetNumberOfElements(call->in[0]);
    uint32_t *tasks = mxCalloc(count + 1, sizeof *tasks);

    connection_require();
    for (size_t i = 0; i < count; i++)
        tasks[i] = (uint32_t)mxGetPr(call->in[0])[i];
    lab_link_send_values((lab_writer_t){manager, .job = reader.job},
                         (lab_label_t){kind, (uint32_t)in_number(call, 1)}, values, tasks, count);
}

/* labs_order(tasks, order, values), with a cell of a value for each task or of one for all. */
static void labs_order(const mex_call_t *call)
{
    tasks_send(call, LAB_ORDER, call->in[2]);
}

/* labs_stop(tasks, order) */
static void labs_stop(const mex_call_t *call)
{
    mxArray *nothing = mxCreateCellMatrix(1, 1);

    mxSetCell(nothing, 0, mxCreateDoubleMatrix(0, 0, mxREAL));
    tasks_send(call, LAB_STOP, nothing);
}

static const char *kind_name(const lab_message_t *message)
{
    switch (message->label.kind) {
    case LAB_REPLY:
        return "reply";
    case LAB_OUTPUT:
        return "output";
    case LAB_WAITING:
        return "waiting";
    case LAB_QUEUED:
        return "queued";
    default:
        return "foreign";
    }
}

static mxArray *message_value(const lab_message_t *message)
{
    jm_bytes_t data = {message->data.at, message->data.count};

    if (message->label.kind == LAB_REPLY || message->label.kind == LAB_WAITING)
        return value_read(&data);
    return array_from_bytes(data, message->label.kind == LAB_OUTPUT ? mxCHAR_CLASS : mxUINT8_CLASS);
}

/* [kind, task, order, value] = labs_next(timeout); the kind may also be 'none' or 'ended'. */
static void labs_next(const mex_call_t *call)
{
    lab_message_t *message RELEASED_BY(lab_message_release) = NULL;

    connection_require();

    bool answered = in_time(lab_reader_next(&reader, in_timeout(call, 0), &message));

    out_array(call, 0, mxCreateString(message ? kind_name(message) : answered ? "ended" : "none"));
    out_number(call, 1, message ? message->from_task : 0);
    out_number(call, 2, message ? message->label.order : 0);
    out_array(call, 3, message ? message_value(message) : mxCreateDoubleMatrix(0, 0, mxREAL));
}

const command_t lab_client_commands[] = {
    {"labs_order", labs_order, 3},
    {"labs_next", labs_next, 1},
    {"labs_stop", labs_stop, 2},
    {"labs_connect", labs_connect, 2},
    {"labs_disconnect", labs_disconnect, 0},
    {0},
};
