/* One task's result files on their way home, and what all of a fetch shares. */
#pragma once

#include "client/lib/fetch/matches.h"
#include "client/lib/fetch/parts.h"
#include "client/lib/fetch/target.h"
#include "client/lib/fetch/task_names.h"
#include "client/lib/jm.h"
#include "common/task/manifest.h"

typedef struct {
    jm_t *jm;
    jm_job_t job;
    const char *folder; /* as the user named it */
    manifest_t manifest;
    target_t target;
    parts_t parts;
    task_names_t names;
    arena_t arena; /* lasts as long as the fetch */
    uint16_t cluster;
    bool is_submit_directory;
    matches_t results, chosen; /* the job's own patterns, and this fetch's */

    /* In nanoseconds, by the clock that stamps files in the target. */
    int64_t submitted;
    int64_t lead_over_client, lead_over_manager;
} fetch_t;

typedef enum {
    PLAN_NOTHING, /* there is nothing to remove, or a later task has carried on from it */
    PLAN_FOUND,   /* the same is there */
    PLAN_STAMP,   /* the same is there, and gets the result's mode and time */
    PLAN_PLACE,   /* the name is free */
    PLAN_REPLACE, /* what is there goes */
    PLAN_KEEP,    /* what is there is kept aside */
    PLAN_PRUNE,   /* the folder that is there goes if it is empty */
    PLAN_BLOCKED, /* what is there stays, so the task's files go aside */
} plan_t;

/* Why something is aside. */
typedef enum {
    WHY_NONE,
    WHY_CONTESTED,
    WHY_IN_THE_WAY,
    WHY_OLDER,
    WHY_OUTSIDE,
    WHY_FAILED,
    WHY_SUPERSEDED,
    WHY_REPLACED,
    WHY_REMOVED,
    WHY_COUNT,
} why_t;

/* A file, link or folder that a task made, or a name that it removed. */
typedef struct result_file {
    const char *name; /* as in its entry */
    const char *path; /* from the target; NULL if it may only go aside */
    const char *text; /* of a link */
    bool is_wanted, outside, clocked, was_given, was_absolute;
    content_t content;
    digest_t given;
    uint32_t mode;
    int64_t modified;
    part_t part;
    int64_t same_since; /* not 0: it has no part, as `path` had its bytes at this ctime */

    /* From plan.c. */
    plan_t plan;
    why_t why;
    const char *at;   /* `path`, or where the user's link there leads */
    bool is_original; /* of what is there */
    uint16_t flags;   /* for its mark */
    ino_t seen_inode;
    int64_t seen_modified;
    jm_job_t old_job; /* with WHY_SUPERSEDED */
    uint32_t old_task;
    uint16_t old_cluster;

    /* From placer.c. */
    struct delivery *delivery;
    struct version *version;
    struct result_file *next_giver; /* of that version */
    const char *aside;
    bool placed; /* it is at its own name */
    bool apart;  /* tasks disagree on it, so it has gone aside without the rest */
} result_file_t;

typedef struct delivery {
    uint32_t task;
    bool failed;
    const char *name;     /* of its folder in jm-JOB, once it needs one */
    result_file_t *files; /* each folder is followed by all that is in it */
    size_t count;
    Pb__Stream stream; /* its FILES, or a save */
} delivery_t;

static inline bool result_file_is(const result_file_t *file, Pb__FileEntry__Kind kind)
{
    return file->content.kind == kind;
}

/* Whether it is a file or a link. */
static inline bool result_file_has_content(const result_file_t *file)
{
    return result_file_is(file, PB__FILE_ENTRY__KIND__FILE) ||
           result_file_is(file, PB__FILE_ENTRY__KIND__LINK);
}

/* plan.c: sets each file's plan from what is in the target. False if one is blocked. */
bool delivery_plan(fetch_t *fetch, delivery_t *delivery);

/* target_reach, through those of the user's links that the job was given. */
bool fetch_can_reach(fetch_t *fetch, const char *path);

/* A folder on the filesystem that `path` will most likely be placed on. */
const char *fetch_folder_near(fetch_t *fetch, arena_t *arena, const char *path);

/* result_times.c. */
void result_times_calibrate(fetch_t *fetch, const Pb__JobInfo *job);

/* When the task was added to its job, as far as this process knows. */
int64_t result_times_task_submitted(const fetch_t *fetch, const delivery_t *delivery);

void result_times_correct(const fetch_t *fetch, const jm_task_t *task, delivery_t *delivery);

/* stamping.c: gives one that has `same_since` a part after all. False, with errno. */
bool result_file_copy_same(fetch_t *fetch, result_file_t *file);

/* Gives a file or link its mode and time, and a mark if it is to have its own name. It
 * is the part, or with PLAN_STAMP what is there. False, with errno, unless all is as it must be. */
bool stamping_apply(fetch_t *fetch, result_file_t *file, bool with_mark);
