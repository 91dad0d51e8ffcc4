/* What tells a machine from those that were cloned from its disk. A worker keeps the signature of
 * the machine that its key was made on. */
#pragma once

#include "common/base/arena.h"
#include "common/base/fault.h"

/* Each is "" where the machine does not tell. */
typedef struct {
    const char *name;       /* the worker's, from its settings */
    const char *called;     /* its name in the cluster, which differs if a clone kept `name` */
    const char *uuid;       /* the firmware's, which only root can read */
    const char *machine_id; /* systemd's, which a clone has too unless it was reset */
    const char *cards;      /* the factory addresses of its network cards, with spaces between */
} signature_t;

signature_t signature_of_host(arena_t *arena, const char *name);

/* False if there is none, or it is damaged. */
bool signature_load(arena_t *arena, const char *state, signature_t *signature);

/* Writes nothing if the folder has this one already. */
bool signature_save(const char *state, const signature_t *signature, fault_t *fault);

bool signature_same_hardware(const signature_t *one, const signature_t *other);
