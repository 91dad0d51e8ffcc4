/* What is behind a jm_t. It has no lock, so that a fork can never leave one held. */
#pragma once

#include "client/lib/connection/error.h"
#include "common/base/wire.h"
#include "common/task/credential.h"

#include <stdatomic.h>

#define IDLE_CHANNELS 8

typedef enum {
    PERSONAL_MANAGER, /* both if the manager is missing, else neither */
    PERSONAL_BOTH,
    PERSONAL_REVIVE, /* both, unless jm_local_stop was the last word */
} personal_need_t;

/* How a handle starts its personal cluster. Starting one itself takes a handle and a channel, which
 * must not call back up to it by name. */
typedef struct {
    bool (*start)(const char *folder, personal_need_t need);
    bool (*profile)(const char *folder, bool may_start, profile_t *profile);
} daemons_t;

struct jm {
    profile_t profile;        /* unused for the personal cluster, whose keys come with its start */
    char *profile_path;       /* where the default job options are; may be NULL */
    char *personal;           /* the personal cluster's folder, or NULL */
    const daemons_t *daemons; /* with `personal` */
    bool may_start;
    credential_t *task; /* whose ticket goes with each request, or NULL */
    jm_hooks_t hooks;
    void (*progress_hook)(void *context, const char *line);
    atomic_bool contacted;
    char *_Atomic moved_to; /* where discovery first found the manager; else NULL */
    _Atomic uint64_t database;
    struct keepalive *_Atomic keepalive;
    struct channel *_Atomic idle[IDLE_CHANNELS];

    /* It has submitted a job with --results, so a job without files is worth a closer look. */
    atomic_bool chose_results;
};

/* A handle for a profile that is in no file. */
jm_t *cluster_new(const profile_t *profile);

/* Once it has no channel. */
void cluster_free(jm_t *jm);

/* Its profile, with the address that the manager was found at. */
profile_t cluster_profile(const jm_t *jm);
void cluster_note_move(jm_t *jm, const char *address);

/* NULL unless the handle is a task's. */
Pb__Ticket *cluster_ticket(const jm_t *jm, arena_t *arena);

/* For long work that makes no request. False, with the error set, if the caller wants it ended. */
bool cluster_go_on(const jm_t *jm);

/* While this is set the calling thread is not interrupted, so it can clean up after having been. */
void cluster_defer_interrupts(bool deferred);

/* `hooks` may be NULL. */
void hooks_notice(const jm_hooks_t *hooks, const char *format, ...) PRINTF_LIKE(2, 3);
#define cluster_notice(jm, ...) hooks_notice(&(jm)->hooks, __VA_ARGS__)

/* Starts whichever daemon of a personal cluster is missing; nothing for any other. */
bool cluster_wake(const jm_t *jm);
