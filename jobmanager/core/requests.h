/* Requests: who may make them, what they have to be, and what carries them out. */
#pragma once

#include "jobmanager/core/outbox.h"

/* A request whose key is known. */
typedef struct {
    const sender_t *from;
    const key_row_t *key;
    user_t *user;
    const Pb__Message *message;
    job_t *task_job; /* under a task's key: the job whose ticket it showed */
} request_t;

typedef enum {
    ACCESS_NONE,
    ACCESS_SEE,  /* its place in the queue and its counts */
    ACCESS_READ, /* its details and results */
    ACCESS_FEED, /* send it messages and tasks */
    ACCESS_OWN,
} access_t;

static inline reply_to_t reply_to(const request_t *request)
{
    return (reply_to_t){request->from->peer, request->message->request};
}

/* core.c: NULL, with `request` filled in, if the message may be looked at further */
const Pb__Message *request_admit(core_t *core, const sender_t *from, const Pb__Message *message,
                                 request_t *request);
const Pb__Message *refusal_for_disk(core_t *core, const Pb__Message *of);

/* access.c */
bool job_is_open_to(const job_t *job, const key_row_t *key);
access_t job_access(core_t *core, const request_t *request, job_t *job);
bool worker_has_key(const worker_t *worker, const request_t *request);
bool worker_holds_job(const request_t *request, job_t *job);
uint32_t attempt_holder(job_t *job, uint32_t task, uint32_t attempt);
bool ticket_check(core_t *core, request_t *request);
void task_key_ensure(core_t *core, user_t *user);
void credentials_add(core_t *core, const job_t *job, const worker_t *worker, Pb__Assign *assign);
job_t *job_for(core_t *core, const request_t *request, uint64_t id, access_t needed);

/* worker_names.c: the worker that a person means; NULL after a refusal that says `what` is lacking
 */
worker_t *worker_for(core_t *core, const request_t *request, const char *name, const char *what);

/* submit_checks.c and names.c */
bool room_check(core_t *core, const request_t *request);
bool submit_takes_items(const Pb__Submit *submit);
bool submit_check(const Pb__Submit *submit, uint32_t *count, fault_t *fault);
bool append_check(const request_t *request, const job_t *job, fault_t *fault);
bool name_check(core_t *core, const request_t *request, const char *what, const char *name);

/* One for each request, in the file of that operation. */
void on_submit(core_t *core, const request_t *request);
void on_append(core_t *core, const request_t *request);
void on_describe(core_t *core, const request_t *request);
void on_list_jobs(core_t *core, const request_t *request);
void on_read_results(core_t *core, const request_t *request);
void on_read_items(core_t *core, const request_t *request);
void on_read_attempts(core_t *core, const request_t *request);
void on_control(core_t *core, const request_t *request);
void on_queue_control(core_t *core, const request_t *request);
void on_worker_control(core_t *core, const request_t *request);
void on_list_workers(core_t *core, const request_t *request);
void on_invite(core_t *core, const request_t *request);
void on_join(core_t *core, const request_t *request);
void on_list_users(core_t *core, const request_t *request);
void on_revoke(core_t *core, const request_t *request);
void on_send(core_t *core, const request_t *request);
void on_receive(core_t *core, const request_t *request);
void on_list_usage(core_t *core, const request_t *request);
void on_estimate(core_t *core, const request_t *request);
void on_hello(core_t *core, const request_t *request);

/* retry.c */
void retry_begin(core_t *core, reply_to_t to, job_t *job);
void retry_continue(core_t *core, const outgoing_t *outgoing);
void retry_end(core_t *core, job_t *job);
