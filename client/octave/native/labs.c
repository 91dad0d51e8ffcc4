/* Messages between the labs of a communicating job. Lab N is the job's task N. */
#include "client/octave/native/labs.h"

#include "client/octave/native/task_link.h"
#include "client/octave/native/value.h"

#include <bsd/sys/queue.h>
#include <stdlib.h>

/* Users' tags are below this one, which is for collective operations. */
#define TAG_COLLECTIVE (UINT64_C(1) << 32)
#define ANY (-1)

typedef struct received {
    uint32_t from;
    uint64_t tag;
    bytes_t value;
    TAILQ_ENTRY(received) next;
} received_t;

static struct {
    const jm_call_t *call; /* NULL outside a group's task */
    bool *has_finished;    /* by lab number */
    uint32_t finished;
    TAILQ_HEAD(, received) inbox; /* not yet asked for */
} group;

void labs_begin(const jm_call_t *call)
{
    if (call->size <= 1)
        return;
    group.call = call;
    group.has_finished = mem_zeroed((call->size + 1) * sizeof *group.has_finished);
    group.finished = 0;
    TAILQ_INIT(&group.inbox);
}

static void labs_require(void)
{
    if (!group.call)
        fail("invalid", "there is no other lab: this is not a communicating job of two or more");
}

static void received_release(received_t **received)
{
    if (*received)
        free((*received)->value.at);
    free(*received);
}

void labs_end(bool succeeded)
{
    if (!group.call)
        return;
    /* So that a lab that waits for this one gets an error. After a failure the manager ends it. */
    if (succeeded)
        check(jm_send(task_link_manager(NULL), group.call->job, NULL,
                      &(jm_message_t){.tag = TAG_LAB_FINISHED}, 1));
    for (received_t *received = TAILQ_FIRST(&group.inbox), *next; received; received = next) {
        next = TAILQ_NEXT(received, next);
        received_release(&received);
    }
    free(group.has_finished);
    group.call = NULL;
}

/* [labindex, numlabs] = lab_place() */
static void lab_place(const call_t *call)
{
    out_number(call, 0, group.call ? group.call->rank + 1 : 1);
    out_number(call, 1, group.call ? group.call->size : 1);
}

/* lab_send(value, labs, tag) */
static void lab_send(const call_t *call)
{
    bytes_t value RELEASED_BY(bytes_release) = {0};

    labs_require();
    value_write(&value, call->in[0], NULL);

    size_t count = mxGetNumberOfElements(call->in[1]);
    jm_message_t *messages = mxCalloc(count + 1, sizeof *messages);

    for (size_t i = 0; i < count; i++)
        messages[i] = (jm_message_t){.to_task = (uint32_t)mxGetPr(call->in[1])[i],
                                     .tag = TAG_LAB + (uint64_t)in_number(call, 2),
                                     .data = {value.at, value.count}};
    check(jm_send(task_link_manager(NULL), group.call->job, NULL, messages, count));
}

/* Queues the message and gives it, if it is a value from another lab. */
static received_t *message_accept(const jm_message_t *message)
{
    if (message->tag < TAG_LAB_FINISHED || message->from_job != group.call->job ||
        message->from_task > group.call->size || message->from_task == group.call->rank + 1)
        return NULL;
    if (message->tag == TAG_LAB_FINISHED) {
        group.finished += !group.has_finished[message->from_task];
        group.has_finished[message->from_task] = true;
        return NULL;
    }

    received_t *received = mem_zeroed(sizeof *received);

    *received = (received_t){.from = message->from_task, .tag = message->tag - TAG_LAB};
    bytes_append(&received->value, message->data.data, message->data.size);
    TAILQ_INSERT_TAIL(&group.inbox, received, next);
    return received;
}

static bool received_fits(const received_t *received, double from, double tag)
{
    return received && (from == ANY || received->from == from) &&
           (tag == ANY ? received->tag < TAG_COLLECTIVE : (double)received->tag == tag);
}

static void sender_check(double from)
{
    if (from == ANY && group.finished + 1 == group.call->size)
        fail("labFinished", "lab %u waits for a message, but all the other labs have finished",
             group.call->rank + 1);
    if (from != ANY && group.has_finished[(size_t)from])
        fail("labFinished", "lab %u waits for a message from lab %g, which has finished",
             group.call->rank + 1, from);
}

static received_t *received_find(double from, double tag, bool waits)
{
    const jm_message_t *message;
    received_t *received;

    labs_require();
    TAILQ_FOREACH (received, &group.inbox, next)
        if (received_fits(received, from, tag))
            return received;
    do {
        if (waits)
            sender_check(from);
        if (!message_await(task_link_mailbox(), waits ? JM_FOREVER : 0, &message))
            return NULL;
        if (!message)
            fail("labFinished", "the job has ended");
        received = message_accept(message);
    } while (!received_fits(received, from, tag));
    return received;
}

/* [value, lab, tag] = lab_receive(lab, tag), where -1 is any. */
static void lab_receive(const call_t *call)
{
    received_t *received RELEASED_BY(received_release) = NULL;

    received = received_find(in_number(call, 0), in_number(call, 1), true);
    if (!received)
        fail("failed", "%s", jm_error());
    TAILQ_REMOVE(&group.inbox, received, next);
    out_array(call, 0, value_read(&(jm_bytes_t){received->value.at, received->value.count}));
    out_number(call, 1, received->from);
    out_number(call, 2, (double)received->tag);
}

/* [lab, tag] = lab_probe(lab, tag); the lab is 0 if there is no such message. */
static void lab_probe(const call_t *call)
{
    const received_t *received =
        group.call ? received_find(in_number(call, 0), in_number(call, 1), false) : NULL;

    out_number(call, 0, received ? received->from : 0);
    out_number(call, 1, received ? (double)received->tag : 0);
}

const command_t lab_commands[] = {
    {"lab_place", lab_place, 0},
    {"lab_send", lab_send, 3},
    {"lab_receive", lab_receive, 2},
    {"lab_probe", lab_probe, 2},
    {0},
};
