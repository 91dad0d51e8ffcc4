/* Sends a save as the steps that make it from an earlier one: Put.steps. */
#pragma once

#include "common/files/patch.h"
#include "common/task/checkpoint.h"
#include "common/transfer/file_sender.h"

/* All zeroes is none. */
typedef struct {
    save_t earlier;
    VECTOR(patch_step_t) list;
    size_t next;    /* the step that the last Put ended in... */
    uint64_t start; /* ...and where its stretch begins */
} save_steps_t;

/* From the bytes of patch_step_t's. */
save_steps_t save_steps_make(save_t earlier, const void *steps, size_t size);
void save_steps_free(save_steps_t *self);

/* Turns a Put that file_sender_request has filled in into one that stands for more, and reads its
 * data from `fd`. */
bool save_steps_fill(save_steps_t *self, file_sender_t *sender, int fd, Pb__Put *put,
                     arena_t *arena);
