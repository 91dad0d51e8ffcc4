/* A job as its options describe it so far. */
#pragma once

#include "common/base/limits.h"
#include "common/base/wire.h"

typedef VECTOR(char *) texts_t;

typedef struct {
    arena_t arena;
    Pb__JobSpec spec; /* its lists are filled from the vectors by draft_seal */
    Pb__JobOptions options;
    VECTOR(Pb__Axis *) axes;
    texts_t env, paths, attach, exclude, results, checkpoint;
    char *environment; /* NULL for the one that the program runs in */
    texts_t software;
    texts_t origins; /* for Origin.options */
    char *image;
    texts_t templates;                    /* the entries of `env` in which placeholders count */
    texts_t notices;                      /* for the user, once the job is submitted */
    texts_t after, after_each, after_end; /* as jm_find takes them */
    bool hold, in_place, scratch, seeded, dry_run, no_directives;
    uint8_t key[JOB_KEY_SIZE];
    uint64_t largest_blob_size;
} draft_t;

/* Every task needs this blob. */
static inline void draft_note_blob(draft_t *draft, ProtobufCBinaryData digest, uint64_t size)
{
    if (size <= draft->largest_blob_size)
        return;
    digest.data = arena_copy(&draft->arena, digest.data, digest.len);
    draft->options.largest_blob = digest;
    draft->largest_blob_size = size;
}

void draft_init(draft_t *draft);
void draft_free(draft_t *draft);

/* Its entry for the variable that `entry`, which is NAME=..., sets; or NULL. */
char **draft_find_env(const draft_t *draft, const char *entry);

/* NAME=VALUE, in the draft's arena; it replaces an earlier value. */
void draft_set_env(draft_t *draft, char *entry);

/* The same, for a value whose placeholders each task of a command fills. */
void draft_set_env_template(draft_t *draft, char *entry);

/* Gives it that variable of a spec, as it is there. */
void draft_keep_env(draft_t *draft, const Pb__JobSpec *spec, size_t index);
/* A copy of its variables, up to a NULL, in its arena. */
char **draft_variables(draft_t *draft);

void draft_seal_env(draft_t *draft);
void draft_seal(draft_t *draft);

void draft_notice(draft_t *draft, const char *format, ...) PRINTF_LIKE(2, 3);
