/* An unprivileged overlay refuses to rename a folder of its lower layer, with EXDEV. So a task that
 * has such folders tells its guardian of each rename, by seccomp_unotify(2), and the guardian first
 * makes that folder anew in the upper layer. Where any of this fails, the task gets the EXDEV. */
#pragma once

#include "common/base/frames.h"

struct scratch;

typedef struct {
    struct scratch *scratch; /* NULL if there is no need */
    frames_t theirs, ours;   /* by which the task's process hands over `listener` */
    int listener;            /* -1 for none */
} folder_moves_t;

/* Before the task's process starts. `scratch` may be NULL. */
void folder_moves_open(folder_moves_t *self, struct scratch *scratch);
void folder_moves_close(folder_moves_t *self);

/* In that process, once it is in the overlay's namespace. Safe after vfork. */
void folder_moves_report(folder_moves_t *self);

/* After it has started. */
void folder_moves_listen(folder_moves_t *self);

/* When `listener` is readable. */
void folder_moves_serve(const folder_moves_t *self);
