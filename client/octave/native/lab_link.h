/* Messages between labs, and between them and their client, through their job's mailbox. */
#pragma once

#include "client/octave/native/binding.h"

#include <bsd/sys/queue.h>

/* A kind below the first of these is the tag that a user gave labSend. */
#define LAB_COLLECTIVE (UINT64_C(1) << 32)
#define LAB_ORDER (LAB_COLLECTIVE + 1)    /* from the client: what to run */
#define LAB_STOP (LAB_COLLECTIVE + 2)     /* from the client: interrupt that order */
#define LAB_REPLY (LAB_COLLECTIVE + 3)    /* to the client */
#define LAB_OUTPUT (LAB_COLLECTIVE + 4)   /* to the client: printed text */
#define LAB_WAITING (LAB_COLLECTIVE + 5)  /* to the client, which finds deadlocks */
#define LAB_FINISHED (LAB_COLLECTIVE + 6) /* to all, in a communicating job */
/* These were sent by other means, and belong to no order. */
#define LAB_FOREIGN (LAB_COLLECTIVE + 7) /* for jmreceive */
#define LAB_QUEUED (LAB_COLLECTIVE + 8)  /* for a DataQueue */
#define LAB_CLAIM (LAB_COLLECTIVE + 9)   /* for jm__worker_index */

typedef struct {
    uint64_t kind;
    uint32_t order; /* the number of the order that it belongs to; 0 in a communicating job */
} lab_label_t;

typedef struct {
    uint32_t to_task;
    jm_bytes_t data;
} lab_outgoing_t;

typedef struct lab_message {
    lab_label_t label;
    uint32_t from_task;
    uint64_t tag; /* as the mailbox has it */
    bytes_t data;
    TAILQ_ENTRY(lab_message) next;
} lab_message_t;

typedef struct {
    jm_mailbox_t *mailbox;
    jm_job_t job;
    VECTOR(bytes_t) partials; /* by sending task */
} lab_reader_t;

typedef struct {
    jm_t *jm;
    jm_job_t job;
    jm_outbox_t *outbox; /* without one, sending waits for the manager's disk */
} lab_writer_t;

/* These raise no Octave error, so any thread may call them. */
jm_status_t lab_link_send(lab_writer_t writer, lab_label_t label, const lab_outgoing_t *messages,
                          size_t count);

/* As jm_receive, but the caller releases the message. */
jm_status_t lab_reader_next(lab_reader_t *self, double timeout, lab_message_t **message);
void lab_reader_close(lab_reader_t *self);
void lab_message_release(lab_message_t **message);

/* `values` is a cell with a value for each task, or with one for all. It raises errors. */
void lab_link_send_values(lab_writer_t writer, lab_label_t label, const mxArray *values,
                          const uint32_t *tasks, size_t count);
