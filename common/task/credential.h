/* What a running task needs to reach its manager: where it is, the owner's task key, and a ticket
 * that is good for this attempt alone. */
#pragma once

#include "common/config/profile.h"
#include "common/task/ticket.h"

#define CREDENTIAL_VARIABLE "JM_CREDENTIAL"

typedef struct {
    uint64_t database, job;
    uint32_t task, attempt;
    curve_key_t manager_key, task_key; /* the second is a secret key */
    ticket_proof_t proof;
    char address[sizeof(((profile_t *)0)->address)];
} credential_t;

/* Makes a job's credential that of one attempt. */
void credential_issue(credential_t *self, const curve_key_t *ticket_secret, uint32_t task,
                      uint32_t attempt);

char *credential_format(const credential_t *self, arena_t *arena);
bool credential_parse(const char *text, credential_t *self);
