/* What file_sender.h and file_receiver.h share. Those two decide what to ask and what a reply
 * means, and do no I/O. Their driver keeps a window of requests going (bulk_window.h), moves the
 * bytes, and gives each reply back with the mark of its request. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint64_t start, end; /* the bytes that the request was for */
    bool finish;
} transfer_mark_t;

typedef enum {
    TRANSFER_CONTINUES,
    TRANSFER_REWOUND, /* the driver must drop the replies that are still to come */
    TRANSFER_DONE,
    TRANSFER_FAILED,
} transfer_step_t;
