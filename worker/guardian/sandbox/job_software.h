/* Puts in place what this machine lacks of the software that a guardian's job runs with. */
#pragma once

#include "worker/guardian/sandbox/software_copy.h"

/* Starts as all zeroes. */
typedef struct {
    arena_t arena; /* not the job's, since a slot that idles puts it all in place again */
    bool is_ready;
    VECTOR(software_copy_t) copies;
    char **container; /* for a job with an image: see container.h */
} job_software_t;

typedef enum {
    SOFTWARE_READY,
    SOFTWARE_UNSUITED, /* this worker is to take none of the job's tasks */
    SOFTWARE_FAILED,
} software_verdict_t;

/* Before each task or runner. Only the first does any work. */
software_verdict_t job_software_prepare(struct guardian *guardian, fault_t *fault);

/* Lets the cache drop the copies. The sandbox that shows them must have been dropped. */
void job_software_release(struct guardian *guardian);
