/* A file's mark names the task that made it. That task counts as one of this job's if it has the
 * same values, and its job the same name and command. So do those of the jobs that this one waits
 * for, and, whatever their commands, those of the other steps of its flow. */
#include "client/lib/submit/own_results.h"

#include "client/lib/attach/manifest_read.h"
#include "client/lib/attach/marks.h"
#include "common/files/file_path.h"
#include "common/files/results_stream.h"
#include "common/task/task_values.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define TASKS_LIMIT 1000000U

typedef VECTOR(uint64_t) numbers_t; /* one for each task's values */

typedef struct {
    jm_job_t id;
    items_t job;
    manifest_t manifest;
    numbers_t theirs, ours; /* by task; sorted, and empty for a job that is none of ours */
} maker_t;

typedef struct {
    const jm_spec_t *spec;
    const draft_t *draft;
    gather_t *gather;
    VECTOR(maker_t *) makers;
} search_t;

typedef struct {
    const Pb__JobSpec *spec;
    numbers_t *numbers;
} lister_t;

static bool values_add(void *context, jm_bytes_t item)
{
    const lister_t *self = context;
    arena_t arena = {0};
    task_values_t values = task_values_get(&arena, self->spec, (uint32_t)self->numbers->count + 1,
                                           item.data, item.size);
    digester_t *digester = digester_new();
    uint64_t number;

    for (size_t i = 0; i < values.count; i++)
        digester_add(digester, values.values[i], strlen(values.values[i]) + 1);
    memcpy(&number, digester_finish(&digester).bytes, sizeof number);
    VECTOR_PUSH(*self->numbers, number);
    arena_clear(&arena);
    return self->numbers->count < TASKS_LIMIT;
}

static void job_list_values(items_t *job, numbers_t *numbers)
{
    uint32_t total = job->info->total;
    jm_bytes_t item;

    for (uint32_t task = 1; task <= total && items_get(job, task, total, &item) &&
                            values_add(&(lister_t){job->info->spec, numbers}, item);)
        task++;
}

static void spec_list_values(const jm_spec_t *spec, const jm_t *jm, numbers_t *numbers)
{
    draft_t draft;
    lister_t lister = {&draft.spec, numbers};
    uint32_t count = 0;

    draft_init(&draft);
    if (spec_draft(spec, jm, &draft) && spool_each(&spec->rows, values_add, &lister) &&
        !spec->rows.rows && task_values_count(&draft.spec, &count, error_fault()))
        while (numbers->count < count && values_add(&lister, (jm_bytes_t){0}))
            continue;
    draft_free(&draft);
}

static void upstream_list_values(jm_t *jm, const uint64_t *ids, size_t count, uint64_t kind,
                                 numbers_t *numbers)
{
    for (size_t i = 0; i < count && numbers->count == 0; i++) {
        items_t job = {0};

        if (items_open(&job, jm, ids[i]) && job.info->options && job.info->options->kind == kind)
            job_list_values(&job, numbers);
        items_close(&job);
    }
}

/* The values of the tasks that now stand where those of that earlier job did. */
static void successor_list_values(const search_t *self, const Pb__JobOptions *earlier,
                                  numbers_t *numbers)
{
    const Pb__JobOptions *own = &self->draft->options;
    jm_t *jm = self->gather->jm;

    for (size_t i = 0; i < self->spec->step_count; i++)
        if (strcmp(self->spec->steps[i]->trial.options.name, earlier->name) == 0)
            spec_list_values(self->spec->steps[i], jm, numbers);
    if (self->spec->step_count)
        return;
    if (earlier->kind == own->kind)
        spec_list_values(self->spec, jm, numbers);
    upstream_list_values(jm, own->after, own->n_after, earlier->kind, numbers);
    upstream_list_values(jm, own->after_each, own->n_after_each, earlier->kind, numbers);
}

static int number_order(const void *one, const void *other)
{
    uint64_t left = *(const uint64_t *)one, right = *(const uint64_t *)other;

    return (left > right) - (left < right);
}

static const maker_t *maker_get(search_t *self, jm_job_t id)
{
    for (size_t i = self->makers.count; i-- > 0;)
        if (self->makers.at[i]->id == id)
            return self->makers.at[i];

    maker_t *maker = mem_copy(&(maker_t){.id = id}, sizeof *maker);

    VECTOR_PUSH(self->makers, maker);
    if (cluster_wake(self->gather->jm) && items_open(&maker->job, self->gather->jm, id) &&
        maker->job.info->options && !maker->job.info->spec->function)
        successor_list_values(self, maker->job.info->options, &maker->ours);
    if (maker->ours.count && manifest_read(&maker->job, &maker->manifest)) {
        qsort(maker->ours.at, maker->ours.count, sizeof *maker->ours.at, number_order);
        job_list_values(&maker->job, &maker->theirs);
    }
    return maker;
}

static bool is_unchanged(const gathered_t *item, const struct stat *status, const mark_t *mark)
{
    if (item->entry.kind == PB__FILE_ENTRY__KIND__LINK)
        return memcmp(result_identity(&item->entry).bytes, &mark->digest, DIGEST_SIZE) == 0;

    int fd = open(item->source, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    bool same = fd >= 0 && digest_matches_file(mark->digest.bytes, fd, (uint64_t)status->st_size);

    if (fd >= 0)
        close(fd);
    return same;
}

static bool is_asked_for(const draft_t *draft, const char *source)
{
    for (size_t i = 0; i < draft->attach.count; i++)
        if (strcmp(draft->attach.at[i], source) == 0)
            return true;
    return false;
}

/* NULL unless it is an own result. What a task found there and changed was an input too. */
static const maker_t *maker_of(search_t *self, const gathered_t *item)
{
    struct stat status;
    mark_t mark;

    if (lstat(item->source, &status) != 0 || !mark_find(item->source, &status, &mark) ||
        mark.given || is_asked_for(self->draft, item->source))
        return NULL;

    const maker_t *maker = maker_get(self, mark.job);

    return mark.cluster == (uint16_t)self->gather->jm->database && mark.task &&
                   mark.task <= maker->theirs.count &&
                   bsearch(&maker->theirs.at[mark.task - 1], maker->ours.at, maker->ours.count,
                           sizeof *maker->ours.at, number_order) &&
                   is_unchanged(item, &status, &mark)
               ? maker
               : NULL;
}

static bool maker_was_given(const search_t *self, const maker_t *maker, const char *place)
{
    arena_t arena = {0};
    const char *path = file_path_resolve(&arena, maker->manifest.work,
                                         file_path_between(&arena, self->gather->here, place));
    bool given = !path || manifest_find(&maker->manifest, path) != MANIFEST_NONE;

    arena_clear(&arena);
    return given;
}

/* With the folders that came home with it. */
static void result_leave_out(search_t *self, const maker_t *maker, const gathered_t *item)
{
    char *place = mem_string(item->entry.path);

    while (gather_remove_place(self->gather, place)) {
        place[file_path_folder_length(place)] = '\0';
        if (file_path_within(place, self->gather->here) || maker_was_given(self, maker, place))
            break;
    }
    free(place);
}

void own_results_leave_out(const jm_spec_t *spec, const draft_t *draft, gather_t *gather)
{
    search_t self = {spec, draft, gather, {0}};
    error_state_t before = *error_state();
    size_t count = gather->count;

    for (gathered_t *item = gather_next(gather, NULL), *next; item; item = next) {
        const maker_t *maker = item->source && item->entry.kind != PB__FILE_ENTRY__KIND__FOLDER
                                   ? maker_of(&self, item)
                                   : NULL;

        next = gather_next(gather, item);
        if (maker)
            result_leave_out(&self, maker, item);
    }
    if (gather->count < count)
        gather_mention_named(gather);
    for (size_t i = 0; i < self.makers.count; i++) {
        maker_t *maker = self.makers.at[i];

        items_close(&maker->job);
        manifest_free(&maker->manifest);
        free(maker->theirs.at);
        free(maker->ours.at);
        free(maker);
    }
    free(self.makers.at);
    *error_state() = before;
}
