/* A profile: how to reach one manager, as whom, and with which default job options. */
#pragma once

#include "common/base/arena.h"
#include "common/base/fault.h"
#include "common/config/keys.h"

typedef struct {
    char manager[256];  /* its name */
    char address[4200]; /* HOST:PORT, or the absolute path of a Unix socket */
    char user[256];
    curve_key_t manager_key;
    key_pair_t keys;
    bool personal;
} profile_t;

bool profile_read(const char *path, profile_t *profile, fault_t *fault);

/* Atomic, with mode 0600. Keeps the job defaults of a profile that is there already. */
bool profile_write(const char *path, const profile_t *profile, fault_t *fault);

typedef struct {
    const char *option, *value;
} profile_default_t;

/* The default job options, in the arena. A file that is missing has none. */
bool profile_defaults(const char *path, arena_t *arena, profile_default_t **defaults, size_t *count,
                      fault_t *fault);

/* Replaces the option's values with this one, or with `add` keeps them too. NULL takes it out. */
bool profile_set_default(const char *path, const char *option, const char *value, bool add,
                         fault_t *fault);
