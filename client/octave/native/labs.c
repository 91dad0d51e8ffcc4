/* A lab's side. In a communicating job lab N is task N. A pool's labs run their client's orders,
 * and each order says which tasks are its labs. */
#include "client/octave/native/labs.h"

#include "client/octave/native/lab_inbox.h"
#include "client/octave/native/lab_watch.h"
#include "client/octave/native/queue.h"
#include "client/octave/native/task_link.h"
#include "client/octave/native/value.h"
#include "common/base/clock.h"
#include "common/base/limits.h"

#include <stdlib.h>

typedef struct {
    uint32_t task;
    double sent; /* by this lab to that one, in this order */
} lab_t;

static struct {
    const jm_call_t *call;
    jm_outbox_t *outbox;
    VECTOR(lab_t) labs;
    uint32_t index;          /* this lab's, from 0 */
    uint32_t order;          /* 0 in a communicating job */
    int64_t taken, reported; /* counts of this order's messages */
    bool is_alone;           /* in a block within a block */
} group;

void labs_begin(const jm_call_t *call)
{
    group.call = call;
    group.labs.count = group.order = 0;
    group.index = call->rank;
    group.is_alone = false;
    for (uint32_t task = 1; task <= call->size; task++)
        VECTOR_PUSH(group.labs, (lab_t){.task = task});
}

static bool has_others(void)
{
    return group.call && group.labs.count > 1 && !group.is_alone;
}

static jm_t *link_get(void)
{
    if (!group.call)
        fail("invalid", "no task is running");
    return task_link_listening();
}

static lab_writer_t writer_get(void)
{
    jm_t *jm = link_get();

    if (!group.outbox)
        check(jm_outbox_open(jm, group.call->job, &group.outbox));
    return (lab_writer_t){jm, group.call->job, group.outbox};
}

static void others_require(void)
{
    if (!has_others())
        fail("invalid", "there is no other lab: this is not an spmd block or a communicating job "
                        "of two or more");
}

void labs_end(bool succeeded)
{
    /* So that a lab that waits for this one gets an error. After a failure the manager ends it. */
    if (succeeded && has_others() && group.order == 0)
        check(lab_link_send(writer_get(), (lab_label_t){.kind = LAB_FINISHED}, &(lab_outgoing_t){0},
                            1));
    lab_watch_close();

    jm_status_t status = jm_outbox_close(group.outbox);

    group.outbox = NULL;
    group.call = NULL;
    if (succeeded)
        check(status);
}

/* [labindex, numlabs] = lab_place() */
static void lab_place(const mex_call_t *call)
{
    out_number(call, 0, has_others() ? group.index + 1 : 1);
    out_number(call, 1, has_others() ? (double)group.labs.count : 1);
}

/* before = lab_alone(is_alone) */
static void lab_alone(const mex_call_t *call)
{
    out_number(call, 0, group.is_alone);
    group.is_alone = in_number(call, 0) != 0;
}

static lab_t *lab_numbered(double number)
{
    if (!(number >= 1 && number <= (double)group.labs.count))
        fail("invalid", "there is no lab %g", number);
    return &group.labs.at[(size_t)number - 1];
}

static double lab_of_task(uint32_t task)
{
    for (size_t i = 0; i < group.labs.count; i++)
        if (group.labs.at[i].task == task)
            return (double)i + 1;
    return 0;
}

/* lab_send(values, labs, tag), with a cell of a value for each lab or of one for all. */
static void lab_send(const mex_call_t *call)
{
    size_t count = mxGetNumberOfElements(call->in[1]);
    uint32_t *tasks = mxCalloc(count + 1, sizeof *tasks);

    others_require();
    for (size_t i = 0; i < count; i++)
        tasks[i] = lab_numbered(mxGetPr(call->in[1])[i])->task;
    lab_link_send_values(writer_get(), (lab_label_t){(uint64_t)in_number(call, 2), group.order},
                         call->in[0], tasks, count);
    for (size_t i = 0; i < count; i++)
        lab_numbered(mxGetPr(call->in[1])[i])->sent++;
}

static void client_send(uint64_t kind, uint32_t order, mxArray *value)
{
    mxArray *values = mxCreateCellMatrix(1, 1);

    mxSetCell(values, 0, value);
    lab_link_send_values(writer_get(), (lab_label_t){kind, order}, values,
                         &(uint32_t){JM_TO_CLIENT}, 1);
}

/* [awaited_lab, received, sent_to_each_lab...] */
static mxArray *traffic_new(double awaited, int64_t received)
{
    mxArray *traffic = mxCreateDoubleMatrix(1, (mwSize)group.labs.count + 2, mxREAL);
    double *numbers = mxGetPr(traffic);

    *numbers++ = awaited;
    *numbers++ = (double)received;
    for (size_t i = 0; i < group.labs.count; i++)
        *numbers++ = group.labs.at[i].sent;
    return traffic;
}

/* Only the client can see that all labs wait, and that no message is on its way to any. */
static void waiting_report(lab_filter_t filter, double awaited)
{
    int64_t unfit = inbox_count_unfit(filter);

    if (unfit < 0 || group.taken + unfit == group.reported)
        return;
    group.reported = group.taken + unfit;
    client_send(LAB_WAITING, group.order, traffic_new(awaited, group.reported));
}

static void senders_check(lab_filter_t filter)
{
    uint32_t finished = inbox_count_finished(filter.from_task);

    if (finished == 0 || inbox_count_unfit(filter) < 0)
        return;
    if (filter.from_task != LAB_ANY)
        fail("labFinished", "lab %u waits for a message from lab %u, which has finished",
             group.index + 1, (uint32_t)filter.from_task);
    if (finished + 1 == group.labs.count)
        fail("labFinished", "lab %u waits for a message, but all the other labs have finished",
             group.index + 1);
}

static lab_filter_t in_filter(const mex_call_t *call)
{
    double lab = in_number(call, 0);

    return (lab_filter_t){.from_task = lab == LAB_ANY ? LAB_ANY : (int64_t)lab_numbered(lab)->task,
                          .kind = (int64_t)in_number(call, 1),
                          .order = group.order};
}

/* NULL if none came in time. */
static lab_message_t *message_find(lab_filter_t filter, double timeout)
{
    lab_message_t *message;

    link_get();
    if (in_time(inbox_await(filter, timeout, &message)) && !message)
        fail("labFinished", "the job has ended");
    if (!message && timeout > 0)
        signals_handle();
    return message;
}

/* [value, lab, tag] = lab_receive(lab, tag), where -1 is any. */
static void lab_receive(const mex_call_t *call)
{
    lab_message_t *message RELEASED_BY(lab_message_release) = NULL;

    others_require();

    lab_filter_t filter = in_filter(call);

    while (senders_check(filter), !(message = message_find(filter, WAIT_SLICE)))
        if (group.order)
            waiting_report(filter, in_number(call, 0));
    inbox_remove(message);
    group.taken++;
    out_array(call, 0, value_read(&(jm_bytes_t){message->data.at, message->data.count}));
    out_number(call, 1, lab_of_task(message->from_task));
    out_number(call, 2, (double)message->label.kind);
}

/* [lab, tag] = lab_probe(lab, tag); the lab is 0 if there is no such message. */
static void lab_probe(const mex_call_t *call)
{
    const lab_message_t *message = has_others() ? message_find(in_filter(call), 0) : NULL;

    out_number(call, 0, message ? lab_of_task(message->from_task) : 0);
    out_number(call, 1, message ? (double)message->label.kind : 0);
}

/* [order, bytes] = lab_order(timeout); the order is 0 if none came. */
static void lab_order(const mex_call_t *call)
{
    lab_message_t *message RELEASED_BY(lab_message_release) = NULL;
    int64_t deadline = clock_steady() + (int64_t)(in_number(call, 0) * SECOND);

    while (!message && clock_steady() < deadline)
        message = message_find((lab_filter_t){0, LAB_ORDER, LAB_ANY}, 4 * WAIT_SLICE);
    if (message)
        inbox_remove(message);
    group.order = message ? message->label.order : UINT32_MAX;
    out_number(call, 0, message ? group.order : 0);
    out_array(call, 1,
              array_from_bytes(message ? (jm_bytes_t){message->data.at, message->data.count}
                                       : (jm_bytes_t){0},
                               mxUINT8_CLASS));
}

/* stopped = lab_begin(tasks): starts on the order, whose labs are those. */
static void lab_begin(const mex_call_t *call)
{
    jm_t *jm = link_get();

    group.labs.count = 0;
    for (size_t i = 0; i < mxGetNumberOfElements(call->in[0]); i++)
        VECTOR_PUSH(group.labs, (lab_t){.task = (uint32_t)mxGetPr(call->in[0])[i]});
    group.index = (uint32_t)lab_of_task(group.call->rank + 1) - 1;
    group.is_alone = false;
    group.taken = 0;
    group.reported = -1;
    inbox_drop_before(group.order);
    lab_watch_begin(jm, group.call->job, group.order);
    out_number(call, 0, inbox_stopped() >= group.order);
}

/* interrupted = lab_settle() */
static void lab_settle(const mex_call_t *call)
{
    out_number(call, 0, lab_watch_settle());
}

/* [output, traffic] = lab_end() */
static void lab_end(const mex_call_t *call)
{
    out_array(call, 0, lab_watch_end());
    out_array(call, 1, traffic_new(0, group.taken));
}

/* lab_reply(order, reply) */
static void lab_reply(const mex_call_t *call)
{
    queue_finish(true);
    client_send(LAB_REPLY, (uint32_t)in_number(call, 0), mxDuplicateArray(call->in[1]));
}

const command_t lab_commands[] = {
    {"lab_place", lab_place, 0},
    {"lab_alone", lab_alone, 1},
    {"lab_send", lab_send, 3},
    {"lab_receive", lab_receive, 2},
    {"lab_probe", lab_probe, 2},
    {"lab_order", lab_order, 1},
    {"lab_begin", lab_begin, 1},
    {"lab_settle", lab_settle, 0},
    {"lab_end", lab_end, 0},
    {"lab_reply", lab_reply, 2},
    {0},
};
