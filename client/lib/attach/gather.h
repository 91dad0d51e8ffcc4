/* Finds the local files that go with a job. Each has a place: where it would be, counting from the
 * root, if a worker had this machine's folders. Only names and .jmignore files are read. */
#pragma once

#include "client/lib/attach/exclusions.h"
#include "client/lib/attach/link_targets.h"
#include "client/lib/connection/cluster.h"
#include "client/lib/submit/draft.h"
#include "common/task/manifest.h"

#include <bsd/sys/tree.h>

typedef struct gathered {
    RB_ENTRY(gathered) node;
    Pb__FileEntry entry; /* its path is its place */
    const char *source;  /* NULL for a folder that is only on the way to something */
    bool is_root;        /* a walk began at it, so its links need nothing beside it */
} gathered_t;

/* Paths for a notice. */
typedef struct {
    size_t count;
    const char *first[3];
} mentions_t;

typedef struct {
    const char *place, *source;
    bool is_folder;
    exclusion_t why;
} left_out_t;

typedef struct {
    jm_t *jm;
    arena_t arena;
    const char *here; /* the submit directory's place */
    const char *top;  /* if not NULL, the manifest's paths count from there or from above */
    RB_HEAD(gathered_tree, gathered) places;
    size_t count;
    uint64_t bytes, asked_bytes; /* in all, and from --attach */
    attached_trees_t trees;
    mentions_t named, special;
    bool names_here; /* a word is "." */
    exclusions_t exclusions;
    bool has_left_out, lists_left_out;
    VECTOR(left_out_t) left_out; /* with `lists_left_out` */
} gather_t;

void gather_init(gather_t *self, jm_t *jm, const char *directory);
void gather_free(gather_t *self);

/* Comes first, since it also takes what is to be left out. */
bool gather_attachments(gather_t *self, const draft_t *draft);

/* Takes what a relative path names, or else the folder that it would be in, if there is either.
 * Words that are for every task come before any that is `on_demand`. */
bool gather_word(gather_t *self, const char *word, bool on_demand);

/* Adds the folder at `place`, with those above it, for every task. */
void gather_folder(gather_t *self, const char *place);

/* Takes back what is at that place, unless it is a folder with something in it. */
bool gather_remove_place(gather_t *self, const char *place);

/* After that, so that gather_report tells only of what is left. */
void gather_mention_named(gather_t *self);

/* Whether a task finds it through what is gathered already. */
bool gather_reaches(gather_t *self, const char *place);

/* In order of place; NULL gives the first, and follows the last. */
gathered_t *gather_next(gather_t *self, gathered_t *last);

/* Of a file. */
void gather_remove(gather_t *self, gathered_t *item);

/* Tells the user what was attached unasked, and what will not work on a worker. */
void gather_report(gather_t *self);
