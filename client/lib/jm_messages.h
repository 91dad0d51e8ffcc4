/* libjm: messages. It is part of jm.h.
 * Each job has a mailbox on the manager's disk. docs/messages.md is the guide. */
#ifndef JM_MESSAGES_H
#define JM_MESSAGES_H

#define JM_MESSAGE_LIMIT (512U << 20)

/* As `to_task`: for a client alone. It leaves the mailbox once it has been received. */
#define JM_TO_CLIENT UINT32_MAX

/* The same, but only jm_mailbox_open_queues gets it, so that other clients cannot take it. */
#define JM_TO_QUEUES (UINT32_MAX - 1)

typedef struct {
    uint32_t to_task; /* 0 for every task, and for clients */
    uint64_t tag;
    jm_bytes_t data; /* at most JM_MESSAGE_LIMIT bytes */

    /* Set on those that are received; 0 from a client. */
    jm_job_t from_job;
    uint32_t from_task;
} jm_message_t;

/* To `job`, or with a `group` to each of the caller's jobs in it that has not ended. Returns once
 * they are on the manager's disk. One thread's messages arrive once each, and in order. */
jm_status_t jm_send(jm_t *jm, jm_job_t job, const char *group, const jm_message_t *messages,
                    size_t count);

typedef struct jm_outbox jm_outbox_t;

/* As jm_send, but sending does not wait for the disk, and may report an earlier message's refusal.
 * Closing does wait, so do that before the task ends. It frees the outbox, whatever it returns. */
jm_status_t jm_outbox_open(jm_t *jm, jm_job_t job, jm_outbox_t **outbox);
jm_status_t jm_outbox_send(jm_outbox_t *outbox, const jm_message_t *messages, size_t count);
jm_status_t jm_outbox_close(jm_outbox_t *outbox);

typedef struct jm_mailbox jm_mailbox_t;

/* Goes on from where this attempt, or else the job's clients, last left off. */
jm_status_t jm_mailbox_open(jm_t *jm, jm_job_t job, jm_mailbox_t **mailbox);

/* For a client: the messages to JM_TO_QUEUES, and no others. */
jm_status_t jm_mailbox_open_queues(jm_t *jm, jm_job_t job, jm_mailbox_t **mailbox);

/* For a task of a job that runs together, if this is its attempt's only mailbox: the other tasks'
 * messages come before they are on the manager's disk. A crash neither loses nor repeats any. */
jm_status_t jm_mailbox_open_early(jm_t *jm, jm_job_t job, jm_mailbox_t **mailbox);

/* The next message, good until the next call; NULL with JM_OK once the job has ended and none is
 * left. The mailbox may be used again after JM_TIMEOUT or JM_INTERRUPTED. */
jm_status_t jm_receive(jm_mailbox_t *mailbox, double timeout, const jm_message_t **message);

/* The same, but the message stays to be received. */
jm_status_t jm_probe(jm_mailbox_t *mailbox, double timeout, const jm_message_t **message);

/* Tells the manager what was received. It frees the mailbox, whatever it returns. */
jm_status_t jm_mailbox_close(jm_mailbox_t *mailbox);

#endif
