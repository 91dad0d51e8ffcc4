/* Brings result files home, a task at a time. */
#include "client/lib/attach/manifest_read.h"
#include "client/lib/connection/cluster.h"
#include "client/lib/fetch/landing.h"
#include "client/lib/fetch/unpack.h"
#include "common/base/fs.h"
#include "common/files/directory_id.h"

#include <stdlib.h>

struct jm_fetcher {
    site_t site;
    items_t job;
    landing_t *landing; /* from the first file on */
};

static bool is_submit_directory(site_t *site, const Pb__JobSpec *spec)
{
    fault_t ignored;
    const Pb__DirectoryId *id = directory_id_read(&site->arena, site->folder, &ignored);

    return id && spec->directory_id && directory_id_match(id, spec->directory_id);
}

static bool fetcher_begin(jm_fetcher_t *self)
{
    site_t *site = &self->site;

    if (!items_open(&self->job, site->jm, site->job) ||
        !manifest_read(&self->job, &site->manifest) ||
        !fs_make_folders(site->folder, 0777, error_fault()) ||
        !(target_open(&site->target, site->folder) ||
          error_set(FAULT_INPUT, "cannot use the folder '%s': %m", site->folder))) {
        items_close(&self->job);
        self->job = (items_t){0};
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

static bool task_fetch(jm_fetcher_t *self, const jm_task_t *task)
{
    site_t *site = &self->site;
    delivery_t *delivery = arena_alloc(&site->arena, sizeof *delivery);

    *delivery = (delivery_t){task->task, .failed = task->state != JM_TASK_SUCCEEDED};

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

jm_status_t jm_fetcher_add(jm_fetcher_t *fetcher, const jm_task_t *task)
{
    /* A worker that could not keep all of the stream has sent only its start. */
    if (task->streams[JM_FILES].size == 0 || task->reason == JM_HOST_FAULT ||
        task->reason == JM_OUTPUT_LIMIT)
        return JM_OK;
    return error_status((fetcher->landing || fetcher_begin(fetcher)) && task_fetch(fetcher, task));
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
    if (fetched)
        *fetched = counts;
    items_close(&fetcher->job);
    manifest_free(&site->manifest);
    arena_clear(&site->arena);
    free(fetcher);
    return JM_OK;
}
