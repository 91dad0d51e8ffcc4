#include "client/lib/landing.h"

#include "client/lib/cluster.h"
#include "common/file_path.h"
#include "common/results_stream.h"

#include <bsd/sys/tree.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define ASIDE_TRIES 1000

typedef enum {
    CLAIM_PLACED,  /* this fetch put it at its path */
    CLAIM_FOUND,   /* the same was there already */
    CLAIM_WAITING, /* it lies at `waits_at`, to replace an original if no task disagrees */
    CLAIM_ASIDE,   /* every task's goes aside */
} claim_state_t;

/* A path, and the tasks that have so far given it with one content. */
typedef struct claim {
    RB_ENTRY(claim) node;
    const char *path, *waits_at;
    claim_state_t state;
    content_t content;
    VECTOR(uint32_t) tasks;
} claim_t;

typedef enum {
    WHY_CONTESTED,
    WHY_IN_THE_WAY,
    WHY_OUTSIDE,
    WHY_FAILED,
    WHY_SUPERSEDED,
    WHY_COUNT,
} why_t;

struct landing {
    jm_t *jm;
    jm_job_t job;
    const manifest_t *manifest;
    const target_t *target;
    const char *folder;
    arena_t arena;
    RB_HEAD(claims, claim) claims;
    jm_fetched_t fetched;
    struct {
        uint64_t count;
        const char *path, *place; /* the first */
    } asides[WHY_COUNT];
};

static int claim_compare(const claim_t *one, const claim_t *other)
{
    return strcmp(one->path, other->path);
}

RB_GENERATE_INTERNAL(claims, claim, node, claim_compare, __attribute__((unused)) static)

landing_t *landing_new(jm_t *jm, jm_job_t job, const manifest_t *manifest, const target_t *target,
                       const char *folder)
{
    landing_t *self = mem_zeroed(sizeof *self);

    *self = (landing_t){jm, job, manifest, target, .folder = folder};
    return self;
}

static bool refuse_unwritten(const landing_t *self, const char *path)
{
    return error_set(FAULT_FAILED, "cannot write '%s/%s': %m", self->folder, path);
}

static bool place_fill(const landing_t *self, const char *from, const char *to,
                       const content_t *content)
{
    return content->kind == PB__FILE_ENTRY__KIND__FOLDER
               ? target_make_folder(self->target, to)
               : target_move(self->target, from, to, false);
}

/* Moves `from` to jm-JOB/TASK/PATH, unless the same is there. If something else is, as after a
 * retry, it goes to jm-JOB.2/TASK/PATH and so on. Gives the place, or NULL. */
static const char *aside_put(landing_t *self, why_t why, jm_job_t job, uint32_t task,
                             const char *from, const char *path, const content_t *content)
{
    for (unsigned try = 1; try <= ASIDE_TRIES; try++) {
        const char *place =
            result_aside_path(&self->arena, job, task, try, path, why == WHY_OUTSIDE);
        target_state_t state = target_look(self->target, place, content);

        if (state == TARGET_SAME ||
            (state == TARGET_FREE && place_fill(self, from, place, content)))
            return place;
        if (state == TARGET_FREE && errno != EEXIST) {
            refuse_unwritten(self, place);
            return NULL;
        }
    }
    errno = EEXIST;
    refuse_unwritten(self, path);
    return NULL;
}

static bool aside_note(landing_t *self, why_t why, const char *path, const char *place)
{
    if (place && self->asides[why].count++ == 0) {
        self->asides[why].path = arena_string(&self->arena, path);
        self->asides[why].place = place;
    }
    self->fetched.set_aside += place != NULL;
    return place;
}

static bool draft_set_aside(landing_t *self, why_t why, uint32_t task, const char *path,
                            const content_t *content)
{
    const char *place = aside_put(self, why, self->job, task, self->target->draft, path, content);

    return content->kind == PB__FILE_ENTRY__KIND__FOLDER ? place != NULL
                                                         : aside_note(self, why, path, place);
}

/* Gives each of the claim's tasks its own copy. What the user had there already stays. */
static bool claim_set_aside(landing_t *self, claim_t *claim, why_t why)
{
    const char *from = claim->state == CLAIM_WAITING ? claim->waits_at : claim->path;
    claim_state_t state = claim->state;

    claim->state = CLAIM_ASIDE;
    for (size_t i = claim->tasks.count; i-- > 0;) {
        uint32_t task = claim->tasks.at[i];

        if (i > 0 || state == CLAIM_FOUND) {
            if (!target_draft_copy(self->target, from))
                return refuse_unwritten(self, from);
            if (!draft_set_aside(self, why, task, claim->path, &claim->content))
                return false;
        } else if (state == CLAIM_WAITING) {
            aside_note(self, why, claim->path, from);
        } else {
            if (!aside_note(
                    self, why, claim->path,
                    aside_put(self, why, self->job, task, from, claim->path, &claim->content)))
                return false;
            target_remove(self->target, from);
        }
    }
    return true;
}

static bool is_unchanged_original(landing_t *self, const char *path)
{
    const manifest_t *manifest = self->manifest;
    size_t index = manifest_find(manifest, file_path_resolve(&self->arena, manifest->work, path));

    if (index == MANIFEST_NONE || manifest->entries[index]->kind == PB__FILE_ENTRY__KIND__FOLDER)
        return false;

    const Pb__FileEntry *entry = manifest->entries[index];
    content_t original = {entry->kind, entry->size,
                          digest_of(entry->target, strlen(entry->target))};

    if (entry->kind == PB__FILE_ENTRY__KIND__FILE)
        memcpy(original.digest.bytes, entry->digest.data, DIGEST_SIZE);
    return target_look(self->target, path, &original) == TARGET_SAME;
}

/* What a failed task gave makes way for a later result, unless it has been changed since. */
static bool failed_file_set_aside(landing_t *self, const char *path)
{
    failure_mark_t mark;

    if (!target_is_marked(self->target, path, &mark))
        return false;

    content_t content = {PB__FILE_ENTRY__KIND__FILE, mark.size, mark.digest};
    const char *place =
        aside_put(self, WHY_SUPERSEDED, mark.job, (uint32_t)mark.task, path, path, &content);

    if (!aside_note(self, WHY_SUPERSEDED, path, place))
        return false;
    target_remove(self->target, path);
    return true;
}

/* A failed task's file may be partial, so it replaces no original, and takes its path only with a
 * mark by which it can make way again. */
static bool claim_make(landing_t *self, const jm_task_t *giver, const char *path,
                       const content_t *content)
{
    uint32_t task = giver->task;
    bool failed = giver->state != JM_TASK_SUCCEEDED;
    failure_mark_t mark = {self->job, task, content->size, content->digest};
    claim_t *claim = arena_alloc(&self->arena, sizeof *claim);
    target_state_t state = target_look(self->target, path, content);

    *claim = (claim_t){
        .path = arena_string(&self->arena, path), .state = CLAIM_ASIDE, .content = *content};
    VECTOR_PUSH(claim->tasks, task);
    RB_INSERT(claims, &self->claims, claim);

    bool replaces = state == TARGET_TAKEN && !failed && is_unchanged_original(self, path);

    if (state == TARGET_TAKEN && !replaces && failed_file_set_aside(self, path))
        state = TARGET_FREE;
    if (state == TARGET_SAME)
        claim->state = CLAIM_FOUND;
    else if (failed &&
             (state != TARGET_FREE || !target_mark(self->target, self->target->draft, &mark)))
        return draft_set_aside(self, WHY_FAILED, task, path, content);
    else if (state == TARGET_FREE && place_fill(self, self->target->draft, path, content))
        claim->state = CLAIM_PLACED;
    else if (!replaces)
        return draft_set_aside(self, WHY_IN_THE_WAY, task, path, content);
    else if ((claim->waits_at = aside_put(self, WHY_IN_THE_WAY, self->job, task,
                                          self->target->draft, path, content)))
        claim->state = CLAIM_WAITING;
    if (claim->state == CLAIM_FOUND && !failed)
        target_unmark(self->target, path);
    return claim->state != CLAIM_ASIDE;
}

static bool content_equal(const content_t *one, const content_t *other)
{
    return one->kind == other->kind && memcmp(&one->digest, &other->digest, DIGEST_SIZE) == 0;
}

static bool file_add(landing_t *self, const jm_task_t *giver, const char *path,
                     const content_t *content)
{
    uint32_t task = giver->task;
    claim_t *claim = RB_FIND(claims, &self->claims, &(claim_t){.path = path});

    if (!claim)
        return claim_make(self, giver, path, content);
    if (claim->state != CLAIM_ASIDE && content_equal(&claim->content, content)) {
        VECTOR_PUSH(claim->tasks, task);
        if (giver->state == JM_TASK_SUCCEEDED)
            target_unmark(self->target, path);
        return true;
    }
    return draft_set_aside(self, WHY_CONTESTED, task, path, content) &&
           (claim->state == CLAIM_ASIDE || claim_set_aside(self, claim, WHY_CONTESTED));
}

static bool folder_add(landing_t *self, uint32_t task, const char *path, const content_t *content)
{
    target_state_t state = target_look(self->target, path, content);

    return state == TARGET_SAME ||
           (state == TARGET_FREE && place_fill(self, NULL, path, content)) ||
           draft_set_aside(self, WHY_IN_THE_WAY, task, path, content);
}

bool landing_add(landing_t *self, const jm_task_t *task, const Pb__FileEntry *entry,
                 const content_t *content)
{
    bool is_folder = content->kind == PB__FILE_ENTRY__KIND__FOLDER;

    self->fetched.files += !is_folder;
    self->fetched.bytes += content->size;
    if (entry->outside)
        return draft_set_aside(self, WHY_OUTSIDE, task->task, entry->path, content);
    return is_folder ? folder_add(self, task->task, entry->path, content)
                     : file_add(self, task, entry->path, content);
}

/* Synced first, so that a power cut cannot take both the old and the new. */
static bool original_replace(landing_t *self, claim_t *claim)
{
    if (!is_unchanged_original(self, claim->path) || !target_sync(self->target, claim->waits_at) ||
        !target_move(self->target, claim->waits_at, claim->path, true))
        return claim_set_aside(self, claim, WHY_IN_THE_WAY);
    target_prune(self->target, claim->waits_at);
    return true;
}

static void asides_report(landing_t *self)
{
    static const char *const REASONS[] = {
        [WHY_CONTESTED] = "comes from several tasks",
        [WHY_IN_THE_WAY] = "would replace something that is here",
        [WHY_OUTSIDE] = "was written above the task's directory",
        [WHY_FAILED] = "comes from a task that failed",
        [WHY_SUPERSEDED] = "was here from a task that failed, and has made way",
    };

    for (why_t why = 0; why < WHY_COUNT; why++) {
        uint64_t count = self->asides[why].count;
        const char *path = self->asides[why].path, *place = self->asides[why].place;

        if (count == 0)
            continue;
        if (count == 1)
            cluster_notice(self->jm, "'%s' %s, so it is at '%s'", path, REASONS[why], place);
        else
            cluster_notice(self->jm, "'%s' %s: %ju such files are in %.*s/TASK/, as '%s'", path,
                           REASONS[why], (uintmax_t)count, (int)strcspn(place, "/"), place, place);
    }
}

bool landing_finish(landing_t **self_at, jm_fetched_t *fetched)
{
    landing_t *self = *self_at;
    bool finished = true;
    claim_t *claim;

    RB_FOREACH (claim, claims, &self->claims) {
        finished = finished && (claim->state != CLAIM_WAITING || original_replace(self, claim));
        free(claim->tasks.at);
    }
    asides_report(self);
    *fetched = self->fetched;
    arena_clear(&self->arena);
    free(self);
    *self_at = NULL;
    return finished;
}
