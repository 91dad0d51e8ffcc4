/* jm send and jm receive. */
#include "client/cli/command_table.h"
#include "common/base/clock.h"
#include "common/base/limits.h"
#include "common/base/text.h"

#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static jm_job_t job_choose(invocation_t *invocation, bool named)
{
    if (!named && !invocation_is_task(invocation))
        invocation_refuse(invocation, "name a job: only a task has one of its own");

    jm_job_t own = invocation_connect_as_task(invocation);

    return named ? invocation_job(invocation, 0) : own;
}

static void message_read(const char *operand, bytes_t *bytes)
{
    if (strcmp(operand, "-") != 0) {
        bytes_add_text(bytes, operand);
        return;
    }
    /* As far as one piece too many, for jm_send to refuse. */
    while (!feof(stdin) && bytes->count <= JM_MESSAGE_LIMIT) {
        VECTOR_RESERVE(*bytes, MIB);
        bytes->count += fread(bytes->at + bytes->count, 1, MIB, stdin);
        if (ferror(stdin))
            console_fail(JM_FAILED, "cannot read standard input: %m");
    }
}

static int run_send(invocation_t *invocation)
{
    const char *group = invocation_flag(invocation, "group");
    bool named = invocation->operands.count == 2;
    jm_message_t message = {.to_task = invocation_count(invocation, "task", JOB_TASKS_LIMIT, 0),
                            .tag = invocation_count(invocation, "tag", UINT32_MAX, 0)};
    bytes_t bytes = {0};
    jm_job_t job = 0;

    if (group && (named || message.to_task))
        invocation_refuse(invocation, "--group stands in place of a job and a task");
    if (group)
        invocation_connect_as_task(invocation);
    else
        job = job_choose(invocation, named);
    message_read(invocation->operands.at[named], &bytes);
    message.data = (jm_bytes_t){bytes.at, bytes.count};

    jm_status_t status = jm_send(invocation->jm, job, group, &message, 1);

    free(bytes.at);
    must(status);
    return JM_OK;
}

static void message_print_json(const jm_message_t *message, const char *bytes)
{
    arena_t arena = {0};
    json_t *json = json_pack("{sI sI sI sI ss}", "from_job", (json_int_t)message->from_job,
                             "from_task", (json_int_t)message->from_task, "to_task",
                             (json_int_t)message->to_task, "tag", (json_int_t)message->tag, "text",
                             text_to_utf8(&arena, bytes, message->data.size));

    json_dumpf(json, stdout, JSON_ENSURE_ASCII);
    putchar('\n');
    json_decref(json);
    arena_clear(&arena);
}

static void message_print(const invocation_t *invocation, const jm_message_t *message)
{
    const char *bytes = message->data.size ? message->data.data : "";
    size_t size = message->data.size;
    bool ends_line = size && bytes[size - 1] == '\n';

    if (invocation_flag(invocation, "json")) {
        message_print_json(message, bytes);
    } else if (isatty(STDOUT_FILENO)) {
        console_print("%.*s", (int)(size - ends_line), bytes);
    } else {
        fwrite(bytes, 1, size, stdout);
        if (!invocation_flag(invocation, "raw") && !ends_line)
            putchar('\n');
    }
    /* Before the manager is told that it was received. */
    if (fflush(stdout) != 0 || ferror(stdout))
        console_fail(JM_FAILED, "cannot write the message: %m");
}

static int run_receive(invocation_t *invocation)
{
    bool follows = invocation_flag(invocation, "follow"),
         peeks = invocation_flag(invocation, "peek");
    uint32_t wanted = invocation_count(invocation, "count", UINT32_MAX, follows ? UINT32_MAX : 1);
    double timeout = invocation_duration(invocation, "timeout", JM_FOREVER);
    jm_job_t job = job_choose(invocation, invocation->operands.count);
    int64_t began = clock_steady();
    const jm_message_t *message = NULL;
    jm_mailbox_t *mailbox;
    jm_status_t status = JM_OK;

    if (peeks && wanted > 1)
        invocation_refuse(invocation,
                          "--peek shows one message, so it goes with neither --count nor --follow");
    must(jm_mailbox_open(invocation->jm, job, &mailbox));
    for (uint32_t count = 0; count < wanted; count++) {
        double left = MAX(timeout - (double)(clock_steady() - began) / SECOND, 0);

        status =
            (peeks ? jm_probe : jm_receive)(mailbox, timeout < 0 ? JM_FOREVER : left, &message);
        if (!message)
            break;
        message_print(invocation, message);
    }
    if (status != JM_OK && status != JM_TIMEOUT)
        console_say("%s", jm_error());
    if (status == JM_OK && !message && !follows) {
        console_say("job %" PRIu64 " has ended, and has no more messages", job);
        status = JM_FAILED;
    }
    must(jm_mailbox_close(mailbox));
    return (int)status;
}

const command_t SEND_COMMAND = {
    .name = "send",
    .operands = "[JOB] MESSAGE",
    .summary = "Send a message to a job's tasks and clients",
    .details = "A task may leave out JOB, for its own. A MESSAGE of - is standard input. It has at "
               "most 512 MiB, and is on the manager's disk when the command returns.",
    .examples = WORDS("jm send search stop", "jm send --task 1 \"$result\""),
    .flags = FLAGS({.name = "task", .value_name = "N", .help = "send it to this task alone"},
                   {.name = "tag", .value_name = "N", .help = "a number for the receiver to go by"},
                   {.name = "group",
                    .value_name = "NAME",
                    .help = "send it to each of your jobs in this group"}),
    .least = 1,
    .most = 2,
    .run = run_send,
};

const command_t RECEIVE_COMMAND = {
    .name = "receive",
    .operands = "[JOB]",
    .summary = "Wait for a job's next message, and print it",
    .details =
        "A task may leave out JOB, for its own. Each task gets every message that was sent "
        "to it or to all, once an attempt. Outside tasks, each message to all is given once.\n"
        "The exit status is 4, without a word, if the time passes, and 1 if the job has "
        "ended with no message left.",
    .examples = WORDS("jm receive search", "jm receive --timeout 0 && exit"),
    .flags =
        FLAGS({.name = "timeout", .value_name = "TIME", .help = "wait at most this long"},
              {.name = "count", .value_name = "N", .help = "wait for N messages"},
              {.name = "follow", .help = "print messages until the job has ended"},
              {.name = "raw", .help = "do not end each message with a newline"},
              {.name = "peek", .help = "leave the message to be received again"},
              {.name = "json", .help = "print a line of JSON for each, with its sender and tag"}),
    .most = 1,
    .run = run_receive,
};
