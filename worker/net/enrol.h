/* The worker's own key, and having the manager admit it. */
#pragma once

#include "worker/net/connection.h"

typedef struct {
    profile_t profile; /* with the worker's key */
    bool shared;       /* it runs everyone's tasks */
} identity_t;

typedef struct enrolment enrolment_t;

/* With a user's profile or a token, or with neither for a worker that has joined before. */
enrolment_t *enrolment_new(loop_t *loop, const char *state, const char *profile_path,
                           const char *token, fault_t *fault);
void enrolment_destroy(enrolment_t **self);

/* Both are NULL while it waits for the manager. */
const identity_t *enrolment_identity(const enrolment_t *self);
const fault_t *enrolment_failure(const enrolment_t *self);

/* Takes the manager's address from the user's profile again, if that is for the same manager. */
void enrolment_refresh_address(const char *profile_path, profile_t *profile);

/* Where a worker that has joined keeps its profile. */
char *enrolment_saved_path(arena_t *arena, const char *state, bool shared);
