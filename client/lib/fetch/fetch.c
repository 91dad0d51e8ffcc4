/* Brings result files home, a task at a time. */
#include "client/lib/fetch/fetch.h"

#include "client/lib/attach/manifest_read.h"
#include "client/lib/attach/typed_pattern.h"
#include "client/lib/connection/cluster.h"
#include "client/lib/fetch/landing.h"
#include "client/lib/fetch/stream_reader.h"
#include "client/lib/fetch/unpack.h"
#include "common/base/fs.h"
#include "common/files/directory_id.h"

#include <stdlib.h>

struct jm_fetcher {
    site_t site;
    items_t job;
    landing_t *landing;        /* from the first file on */
    uint32_t tasks, succeeded; /* of those that it was given */
};

static bool is_submit_directory(site_t *site, const Pb__JobSpec *spec)
{
    fault_t ignored;
    const Pb__DirectoryId *id = directory_id_read(&site->arena, site->folder, &ignored);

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
    site_t *site = &self->site;

    if (self->job.info)
        return true;
    if (items_open(&self->job, site->jm, site->job) &&
        matches_open(&site->arena, self->job.info->spec->results, self->job.info->spec->n_results,
                     &site->results))
        return true;
    items_close(&self->job);
    self->job = (items_t){0};
    return false;
}

static bool fetcher_begin(jm_fetcher_t *self)
{
    site_t *site = &self->site;

    if (!manifest_read_first(&self->job, &site->manifest) ||
        !fs_make_folders(site->folder, 0777, error_fault()) ||
        !(target_open(&site->target, site->folder) ||
          error_set(FAULT_INPUT, "cannot use the folder '%s': %m", site->folder))) {
        manifest_free(&site->manifest);
        return false;
    }

    const Pb__JobInfo *job = self->job.info;

    site->cluster = (uint16_t)site->jm->database;
    site->is_submit_directory = is_submit_directory(site, job->spec);
    parts_open(&site->parts, &site->target);
    result_times_calibrate(site, job);
    self->landing = landing_new(site);
    return true;
}

jm_fetcher_t *jm_fetcher_new(jm_t *jm, jm_job_t job, const char *folder)
{
    jm_fetcher_t *self = mem_zeroed(sizeof *self);

    self->site = (site_t){jm, job, .target.fd = -1};
    self->site.folder = arena_string(&self->site.arena, folder);
    return self;
}

const Pb__JobInfo *fetcher_choose(jm_fetcher_t *self, const char *const *patterns)
{
    site_t *site = &self->site;
    texts_t texts = {0};
    bool sound = true;

    for (; sound && patterns && *patterns; patterns++)
        sound = typed_pattern_add(&site->arena, &texts, *patterns);
    sound = sound && matches_open(&site->arena, texts.at, texts.count, &site->chosen);
    free(texts.at);
    return sound && job_read(self) ? self->job.info : NULL;
}

bool fetcher_check_choice(jm_fetcher_t *self)
{
    site_t *site = &self->site;
    const char *missing = matches_missing(&site->chosen, &site->arena);
    bool ended = self->job.info->ended;

    if (missing && ended && !site->chosen.any)
        return error_set(FAULT_INPUT, "no result file matches %s", missing);
    if (missing)
        cluster_notice(site->jm, "no result file matches %s%s", missing, ended ? "" : " yet");
    return true;
}

/* Only a fetch that has seen the whole job can tell. */
static void results_check(jm_fetcher_t *self)
{
    error_state_t earlier = *error_state();
    bool known =
        self->succeeded && (self->job.info || (self->site.jm->chose_results && job_read(self)));
    const Pb__JobInfo *job = self->job.info;
    const char *missing = matches_missing(&self->site.results, &self->site.arena);

    *error_state() = earlier;
    if (known && missing && self->tasks == job->total && !job->open && job->spec->shipped &&
        !job->options->temporary)
        cluster_notice(self->site.jm, "no task of job %ju left a file that matches --results %s",
                       (uintmax_t)job->id, missing);
}

static bool task_fetch(jm_fetcher_t *self, const jm_task_t *task, Pb__Stream stream)
{
    site_t *site = &self->site;
    delivery_t *delivery = arena_alloc(&site->arena, sizeof *delivery);

    *delivery =
        (delivery_t){task->task, .failed = task->state != JM_TASK_SUCCEEDED, .stream = stream};

    bool fetched = unpack_results(site, &self->job, task, delivery);

    if (fetched && delivery->count > 0) {
        result_times_correct(site, task, delivery);
        fetched = landing_add(self->landing, delivery);
    }
    for (size_t i = 0; i < delivery->count; i++)
        part_discard(&site->parts, &delivery->arrivals[i].part);
    parts_tidy(&site->parts);
    target_relock(&site->target);

    /* A program may use a function's files long before its fetch ends. */
    if (fetched && self->job.info->spec->function)
        landing_report_news(self->landing, delivery);
    return fetched;
}

bool fetcher_add_checkpoint(jm_fetcher_t *self, const Pb__Checkpoint *checkpoint)
{
    jm_task_t task = {checkpoint->task, checkpoint->attempt, .state = JM_TASK_RUNNING};

    task.streams[JM_FILES].size = checkpoint->size;
    return (self->landing || fetcher_begin(self)) && task_fetch(self, &task, checkpoint->stream);
}

static bool task_take(jm_fetcher_t *self, const jm_task_t *task)
{
    if (!stream_has_files(task))
        return true;
    return job_read(self) &&
           (self->job.info->options->temporary ||
            ((self->landing || fetcher_begin(self)) && task_fetch(self, task, PB__STREAM__FILES)));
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
    site_t *site = &fetcher->site;
    jm_fetched_t counts = {0};

    if (fetcher->landing) {
        landing_finish(&fetcher->landing, &counts);
        parts_close(&site->parts);
        target_close(&site->target);
    }
    results_check(fetcher);
    if (fetched)
        *fetched = counts;
    items_close(&fetcher->job);
    manifest_free(&site->manifest);
    arena_clear(&site->arena);
    free(fetcher);
    return JM_OK;
}
