/* What every handler is given. */
#pragma once

#include "jobmanager/core/state/outbox.h"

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

const Pb__Message *refusal_for_disk(core_t *core, const Pb__Message *of);
bool room_check(core_t *core, const request_t *request);
bool name_check(core_t *core, const request_t *request, const char *what, const char *name);
bool tasks_read(core_t *core, const request_t *request, const Pb__Ranges *wire, ranges_t *tasks);
