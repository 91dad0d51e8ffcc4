/* Puts files and folders at chosen paths in the process's own mount namespace, whether or not the
 * host has those paths. A folder that lacks a name is covered with a read-only likeness, which has
 * that name and all that the folder had. */
#pragma once

#include "worker/guardian/sandbox/account.h"

typedef enum {
    MOUNT_READ_ONLY,
    MOUNT_AS_IT_IS,
    MOUNT_EMPTY, /* has no source, and hides what is there, if anything */
} mount_kind_t;

typedef struct {
    mount_kind_t kind;
    const char *source, *target; /* the source as it is before any of the list is mounted */
} mount_t;

typedef VECTOR(mount_t) mounts_t;

/* In order, so that the account can reach each target. It is for a process that will soon exit, and
 * may change its root folder. */
bool mounts_apply(const mounts_t *all, const account_t *account, fault_t *fault);
