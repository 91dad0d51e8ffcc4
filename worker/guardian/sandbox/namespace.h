/* A mount namespace that a guardian holds for its tasks to enter. It ends with its last descriptor
 * and process, and gives the host no mounts, so nothing is ever left mounted. */
#pragma once

#include "common/base/fault.h"

typedef struct {
    int folder;        /* one in it that its maker chose, which can be used from outside too */
    int root;          /* the process's root folder there */
    int mounts, users; /* the second is -1 for root */
} namespace_t;

/* Mounts things, in a child process that is in the new namespace. Gives `folder`, or -1. */
typedef int namespace_filler_t(const void *context, fault_t *fault);

/* It starts as a copy of `parent`, or of the host's for NULL. */
bool namespace_make(namespace_t *self, const namespace_t *parent, namespace_filler_t *fill,
                    const void *context, fault_t *fault);
void namespace_close(const namespace_t *self);

/* For good. Safe after vfork; false leaves the cause in errno. */
bool namespace_enter(const namespace_t *self);
