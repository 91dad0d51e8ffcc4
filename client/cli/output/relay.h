/* A job's output, in task order and byte for byte, to this process's stdout and stderr. */
#pragma once

#include "client/cli/output/progress.h"

typedef enum {
    RELAY_ENDED,
    RELAY_INTERRUPTED,
    RELAY_PIPE_CLOSED, /* only where SIGPIPE is ignored */
    RELAY_WRITE_FAILED,
    RELAY_READ_FAILED,
} relay_end_t;

typedef struct {
    jm_output_t *output;
    jm_fetcher_t *fetcher; /* for each ended task's files; may be NULL */
    bool stderr_to_stdout;
    bool tagged;         /* each line begins with its task; for one stream only */
    bool names_failures; /* the first few, as they come, on a terminal */
    progress_t progress;

    /* For RELAY_WRITE_FAILED, errno; for RELAY_READ_FAILED, libjm's status. */
    int error;
    char *fetch_error; /* to free(); after one the output goes on, and no more files come */
} relay_t;

relay_end_t relay_copy(relay_t *relay);
