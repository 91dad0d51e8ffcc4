/* Brings result files home, a task at a time. */
#include "client/lib/fetch/fetch.h"

#include "client/lib/attach/manifest_read.h"
#include "client/lib/attach/typed_pattern.h"
#include "client/lib/connection/cluster.h"
#include "client/lib/fetch/placer.h"
#include "client/lib/fetch/stream_reader.h"
#include "client/lib/fetch/unpack.h"
#include "common/base/fs.h"
#include "common/files/directory_id.h"

#include <stdlib.h>

struct jm_fetcher {
    fetch_t fetch;
    items_t job;
    placer_t *placer;          /* from the first file on */
    uint32_t tasks, succeeded; /* of those that it was given */
};

static bool is_submit_directory(fetch_t *fetch, const Pb__JobSpec *spec)
{
    fault_t ignored;
    const Pb__DirectoryId *id = directory_id_read(&fetch->arena, fetch->folder, &ignored);

    return id && spec->directory_id && directory_id_match(id, spec->directory_id);
}

static bool matches_open(arena_t *arena, char *const *texts, size_t count, matches_t *matches)
{
    patterns_t patterns;

    if (!patterns_parse(arena, (const char *const *)texts, count, &patterns, error_fault()))
        return false;
    *matches = matches_new(arena, patterns);
    return true;
}

/* Only once it is needed, since most jobs have no files. */
static bool job_read(jm_fetcher_t *self)
{
    fetch_t *fetch = &self->fetch;

    if (self->job.info)
        return true;
    if (items_open(&self->job, fetch->jm, fetch->job) &&
        matches_open(&fetch->arena, self->job.info->spec->results, self->job.info->spec->n_results,
                     &fetch->results))
        return true;
    items_close(&self->job);
    self->job = (items_t){0};
    return false;
}

static bool fetcher_begin(jm_fetcher_t *self)
{
    fetch_t *fetch = &self->fetch;

    if (!manifest_read_first(&self->job, &fetch->manifest) ||
        !fs_make_folders(fetch->folder, 0777, error_fault()) ||
        !(target_open(&fetch->target, fetch->folder) ||
          error_set(FAULT_INPUT, "cannot use the folder '%s': %m", fetch->folder))) {
        manifest_free(&fetch->manifest);
        return false;
    }

    const Pb__JobInfo *job = self->job.info;

    fetch->cluster = (uint16_t)fetch->jm->database;
    fetch->is_submit_directory = is_submit_directory(fetch, job->spec);
    parts_open(&fetch->parts, &fetch->target);
    result_times_calibrate(fetch, job);
    self->placer = placer_new(fetch);
    return true;
}

jm_fetcher_t *jm_fetcher_new(jm_t *jm, jm_job_t job, const char *folder)
{
    jm_fetcher_t *self = mem_zeroed(sizeof *self);

    self->fetch = (fetch_t){jm, job, .target.fd = -1};
    self->fetch.folder = arena_string(&self->fetch.arena, folder);
    return self;
}

const Pb__JobInfo *fetcher_choose(jm_fetcher_t *self, const char *const *patterns)
{
    fetch_t *fetch = &self->fetch;
    texts_t texts = {0};
    bool sound = true;

    for (; sound && patterns && *patterns; patterns++)
        sound = typed_pattern_add(&fetch->arena, &texts, *patterns);
    sound = sound && matches_open(&fetch->arena, texts.at, texts.count, &fetch->chosen);
    free(texts.at);
    return sound && job_read(self) ? self->job.info : NULL;
}

bool fetcher_check_choice(jm_fetcher_t *self)
{
    fetch_t *fetch = &self->fetch;
    const char *missing = matches_missing(&fetch->chosen, &fetch->arena);
    bool ended = self->job.info->ended;

    if (missing && ended && !fetch->chosen.any)
        return error_set(FAULT_INPUT, "no result file matches %s", missing);
    if (missing)
        cluster_notice(fetch->jm, "no result file matches %s%s", missing, ended ? "" : " yet");
    return true;
}

/* Only a fetch that has seen the whole job can tell. */
static void results_check(jm_fetcher_t *self)
{
    error_state_t earlier = *error_state();
    bool known =
        self->succeeded && (self->job.info || (self->fetch.jm->chose_results && job_read(self)));
    const Pb__JobInfo *job = self->job.info;
    const char *missing = matches_missing(&self->fetch.results, &self->fetch.arena);

    *error_state() = earlier;
    if (known && missing && self->tasks == job->total && !job->open && job->spec->shipped &&
        !job->options->temporary)
        cluster_notice(self->fetch.jm, "no task of job %ju left a file that matches --results %s",
                       (uintmax_t)job->id, missing);
}

static bool task_fetch(jm_fetcher_t *self, const jm_task_t *task, Pb__Stream stream)
{
    fetch_t *fetch = &self->fetch;
    delivery_t *delivery = arena_alloc(&fetch->arena, sizeof *delivery);

    *delivery =
        (delivery_t){task->task, .failed = task->state != JM_TASK_SUCCEEDED, .stream = stream};

    bool fetched = unpack_results(fetch, &self->job, task, delivery);

    if (fetched && delivery->count > 0) {
        result_times_correct(fetch, task, delivery);
        fetched = placer_add(self->placer, delivery);
    }
    for (size_t i = 0; i < delivery->count; i++)
        part_discard(&fetch->parts, &delivery->files[i].part);
    parts_tidy(&fetch->parts);
    target_relock(&fetch->target);

    /* A program may use a function's files long before its fetch ends. */
    if (fetched && self->job.info->spec->function)
        placer_report_news(self->placer, delivery);
    return fetched;
}

bool fetcher_add_checkpoint(jm_fetcher_t *self, const Pb__Checkpoint *checkpoint)
{
    jm_task_t task = {checkpoint->task, checkpoint->attempt, .state = JM_TASK_RUNNING};

    task.streams[JM_FILES].size = checkpoint->size;
    return (self->placer || fetcher_begin(self)) && task_fetch(self, &task, checkpoint->stream);
}

static bool task_take(jm_fetcher_t *self, const jm_task_t *task)
{
    if (!stream_has_files(task))
        return true;
    return job_read(self) &&
           (self->job.info->options->temporary ||
            ((self->placer || fetcher_begin(self)) && task_fetch(self, task, PB__STREAM__FILES)));
}

jm_status_t jm_fetcher_add(jm_fetcher_t *fetcher, const jm_task_t *task)
{
    if (!task_take(fetcher, task))
        return error_status(false);
    fetcher->tasks++;
    fetcher->succeeded += task->state == JM_TASK_SUCCEEDED;
    return JM_OK;
}

jm_status_t jm_fetcher_finish(jm_fetcher_t *fetcher, jm_fetched_t *fetched)
{
    fetch_t *fetch = &fetcher->fetch;
    jm_fetched_t counts = {0};

    if (fetcher->placer) {
        placer_finish(&fetcher->placer, &counts);
        parts_close(&fetch->parts);
        target_close(&fetch->target);
    }
    results_check(fetcher);
    if (fetched)
        *fetched = counts;
    items_close(&fetcher->job);
    manifest_free(&fetch->manifest);
    arena_clear(&fetch->arena);
    free(fetcher);
    return JM_OK;
}
