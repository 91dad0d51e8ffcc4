/* Where a user's profiles and personal cluster are kept. Paths are absolute and in the arena. */
#pragma once

#include "common/base/arena.h"

#include <stdbool.h>

#define LOCAL_PROFILE "local"
#define PROFILE_SUFFIX ".profile"

const char *home_profiles_folder(arena_t *arena);

/* This host's own, since a home folder may be shared between machines. */
const char *home_personal_folder(arena_t *arena);

/* Where the marks of result files go that cannot carry their own. */
const char *home_marks_folder(arena_t *arena);

/* Where this host remembers what it has read and sent. */
const char *home_memos_folder(arena_t *arena);

const char *home_host_name(arena_t *arena);

/* NULL if `name` cannot be a profile's. */
const char *home_profile_path(arena_t *arena, const char *name);

/* The name of the default profile; LOCAL_PROFILE if none was saved. */
const char *home_default_read(arena_t *arena);
bool home_default_write(const char *name);

typedef struct {
    const char *path; /* for the personal cluster it holds only defaults, and may be missing */
    bool local;
    bool named; /* by the caller or by JM_PROFILE */
} profile_choice_t;

/* As jm_connect says. */
bool home_choose_profile(arena_t *arena, const char *wanted, profile_choice_t *choice);

/* This machine is a lab's manager or worker, and its user has chosen no default profile. */
bool home_lacks_labs_profile(arena_t *arena);
