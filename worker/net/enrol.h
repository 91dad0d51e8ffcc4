/* The worker's own key, and having the manager admit it. */
#pragma once

#include "worker/host/signature.h"
#include "worker/net/connection.h"

typedef struct {
    profile_t profile; /* with the worker's key */
    bool shared;       /* it runs everyone's tasks */
    signature_t signature;
} identity_t;

/* What an earlier join saved, but for the signature. */
bool identity_read(const char *state, identity_t *saved, fault_t *fault);

typedef struct {
    const char *state, *name;
    const char *profile_path, *token; /* one of them, or neither for a worker that has joined */
    bool verifies;                    /* it fails unless the manager would take this worker now */
    arena_t *arena;                   /* for the signature */
} enrolment_settings_t;

typedef struct enrolment enrolment_t;

enrolment_t *enrolment_new(loop_t *loop, const enrolment_settings_t *settings, fault_t *fault);
void enrolment_destroy(enrolment_t **self);

/* Both are NULL while it waits for the manager. */
const identity_t *enrolment_identity(const enrolment_t *self);
const fault_t *enrolment_failure(const enrolment_t *self);

/* Takes the manager's address from the user's profile again, if that is for the same manager. */
void enrolment_refresh_address(const char *profile_path, profile_t *profile);

/* Where a worker that has joined keeps its profile. */
char *enrolment_saved_path(arena_t *arena, const char *state, bool shared);
