/* The local account that a user's tasks run under. */
#pragma once

#include "common/base/fault.h"
#include "common/base/wire.h"

#include <sys/types.h>

typedef struct {
    bool foreign;    /* not the worker's own, as on a shared worker */
    bool is_private; /* a uid that the machine has no account for */
    uid_t uid;
    gid_t gid;
    gid_t *groups;
    size_t group_count;
    char *name, *home;
} account_t;

/* Where private uids start when no setting says. */
#define ACCOUNT_DERIVED_UIDS 0

typedef struct {
    const Pb__Owner *owner;
    uint32_t first_private_uid;
    const char *scratch; /* a private uid's home is made in it */
    bool uses_gpus;
} account_request_t;

account_t account_own(arena_t *arena);

/* The owner's run_as account, or else a uid that is theirs alone. Never a system account. */
bool account_for_owner(arena_t *arena, const account_request_t *request, account_t *account,
                       fault_t *fault);

/* Uses files as that account until account_leave, while staying out of its reach. */
bool account_enter(const account_t *account, fault_t *fault);
void account_leave(const account_t *account);

/* For good. Safe after vfork; false leaves the cause in errno. */
bool account_become(const account_t *account);
