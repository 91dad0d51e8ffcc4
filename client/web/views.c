#include "client/web/views.h"

#include "client/cli/output/job_summary.h"
#include "client/web/table_page.h"
#include "client/web/task_details.h"
#include "common/base/clock.h"
#include "common/base/limits.h"
#include "common/base/text.h"

#include <string.h>

#define UNENDED_SHOWN 200
#define FLOWS_SHOWN 100
#define FLOW_JOBS_SHOWN 500
#define WARNINGS_ASKED 10
#define UPSTREAM_ASKED 30

/* One answer in the making. */
typedef struct {
    http_request_t *request;
    const jm_cluster_report_t *cluster;
    json_t *json;
} view_t;

typedef bool view_fill_t(views_t *self, const view_t *view);

static void member_put(const view_t *view, const char *name, json_t *value)
{
    json_object_set_new(view->json, name, value);
}

/* False for NULL, which a report that failed is. */
static bool report_put(const view_t *view, const char *name, const void *report)
{
    if (report)
        member_put(view, name, report_json(report));
    return report;
}

/* {STATE: COUNT, total} */
static json_t *counts_json(const uint64_t counts[SURVEY_STATES], bool of_jobs)
{
    json_t *json = json_object();

    for (unsigned state = 0; state < SURVEY_STATES; state++)
        json_object_set_new(json, of_jobs ? jm_job_state_name(state) : jm_task_state_name(state),
                            json_integer((json_int_t)counts[state]));
    json_object_set_new(json, "total", json_integer((json_int_t)survey_total(counts)));
    return json;
}

/* A listing does not say which jobs no worker can take, so the first few that wait are asked. */
static void warnings_add(source_t *source, arena_t *arena, const survey_t *survey, json_t *unended)
{
    size_t asked = 0;

    for (size_t i = 0; i < survey->unended_count; i++) {
        const jm_job_report_t *job = survey->jobs.at[i];
        jm_progress_t now = {0};

        if (job->progress.state != JM_JOB_QUEUED)
            continue;
        if (asked++ == WARNINGS_ASKED)
            return;
        jm_wait(source_jm(source), job->id, 0, &now);
        if (now.total == 0 && job->progress.total > 0)
            return;
        json_object_set_new(json_array_get(unended, i), "warning",
                            json_string(text_to_utf8(arena, now.warning, strlen(now.warning))));
    }
}

static bool queue_fill(views_t *self, const view_t *view)
{
    const survey_t *survey = source_survey(&self->source, UNENDED_SHOWN);

    if (!survey)
        return false;

    json_t *unended = json_array(), *ended = json_array();

    for (size_t i = 0; i < survey->jobs.count; i++)
        json_array_append_new(i < survey->unended_count ? unended : ended,
                              report_json(survey->jobs.at[i]));
    warnings_add(&self->source, &view->request->arena, survey, unended);
    member_put(view, "unended", unended);
    member_put(view, "ended", ended);
    member_put(view, "tasks", counts_json(survey->unended.tasks, false));
    return true;
}

static bool usage_fill(views_t *self, const view_t *view)
{
    jm_usage_report_t *usage = source_usage(&self->source);
    bool is_filled = report_put(view, "usage", usage);

    jm_report_free(usage);
    return is_filled;
}

static bool flows_fill(views_t *self, const view_t *view)
{
    const survey_t *survey = source_survey(&self->source, UNENDED_SHOWN);

    if (!survey)
        return false;

    json_t *flows = json_array();

    for (size_t i = 0; i < MIN(survey->flows.count, FLOWS_SHOWN); i++) {
        const survey_flow_t *flow = &survey->flows.at[i];

        json_array_append_new(flows,
                              json_pack("{ss ss so so}", "user", flow->user, "group", flow->group,
                                        "jobs", counts_json(flow->counts.jobs, true), "tasks",
                                        counts_json(flow->counts.tasks, false)));
    }
    member_put(view, "flows", flows);
    return true;
}

/* The jobs of one user's group. The manager can pick them out only if they are the caller's. */
static bool flow_fill(views_t *self, const view_t *view)
{
    const char *user = http_argument(view->request, "user");
    const char *group = http_argument(view->request, "group");
    bool is_own = strcmp(view->cluster->user, user) == 0;
    jm_jobs_t *jobs;
    jm_status_t status =
        jm_jobs_open(source_jm_for_listing(&self->source), 0, is_own ? group : NULL, &jobs);
    json_t *shown = json_array();
    json_int_t found = 0;
    const jm_listed_t *page;
    size_t count;

    while (!status && !(status = jm_jobs_next(jobs, &page, &count)) && count)
        for (const jm_listed_t *job = page; job < page + count; job++)
            if (strcmp(job->group, group) == 0 && strcmp(job->user, user) == 0 &&
                found++ < FLOW_JOBS_SHOWN)
                json_array_append_new(shown, report_parse(mem_string(jm_jobs_json(jobs, job))));
    jm_jobs_close(jobs);
    member_put(view, "jobs", shown);
    member_put(view, "count", json_integer(found));
    return source_check(&self->source, status);
}

/* Where the key is kept. A new one takes the place of the one longest unused. */
static size_t key_place(view_key_t *keys, size_t count, view_key_t key, bool *is_new)
{
    size_t place = 0;

    *is_new = true;
    for (size_t i = 0; *is_new && i < count; i++) {
        *is_new = keys[i].job != key.job || keys[i].task != key.task ||
                  keys[i].stream != key.stream || keys[i].ended != key.ended;
        if (!*is_new || keys[i].used_at < keys[place].used_at)
            place = i;
    }
    keys[place] = key;
    keys[place].used_at = clock_steady();
    return place;
}

static bool tally_fill(views_t *self, const view_t *view, const jm_job_report_t *job)
{
    view_key_t key = {.job = job->id};
    bool is_new;
    tally_t *tally = &self->tallies[key_place(self->tally_keys, VIEWS_KEPT, key, &is_new)];

    if (is_new)
        tally_clear(tally);
    if (!tally_update(tally, &self->source, job))
        return false;
    member_put(view, "tally", tally_json(tally));
    return true;
}

/* The task most worth seeing: the one longest at work, else one that failed, else the first. */
static uint32_t task_of_interest(const jm_cluster_report_t *cluster, const jm_job_report_t *job)
{
    const jm_running_t *oldest = NULL;

    for (size_t i = 0; i < cluster->worker_count; i++)
        for (size_t k = 0; k < cluster->workers[i].running_count; k++) {
            const jm_running_t *running = &cluster->workers[i].running[k];

            if (running->job == job->id && (!oldest || running->started < oldest->started))
                oldest = running;
        }
    if (oldest)
        return oldest->task;
    return job->cause_count ? MAX(job->causes[0].example_task, 1) : 1;
}

static bool output_fill(views_t *self, const view_t *view, jm_job_t job,
                        const jm_task_report_t *task)
{
    const char *stream = http_argument(view->request, "stream");
    bool was_asked = *http_argument(view->request, "task"), is_new;
    bool wants_stderr =
        *stream ? strcmp(stream, "stderr") == 0 : !was_asked && task->state == JM_TASK_FAILED;
    view_key_t key = {job, task->task, .stream = wants_stderr ? JM_STDERR : JM_STDOUT};
    tail_t *tail = &self->tails[key_place(self->tail_keys, VIEWS_KEPT, key, &is_new)];

    if (is_new)
        tail_clear(tail);
    if (!tail_update(tail, &self->source, job, task, key.stream))
        return false;
    member_put(view, "stream", json_string(wants_stderr ? "stderr" : "stdout"));
    member_put(view, "output", tail_json(tail, &view->request->arena));
    return true;
}

static bool values_fill(views_t *self, const view_t *view, jm_job_t job, uint32_t task)
{
    json_t *values = task_details_values(&self->source, &view->request->arena, job, task);

    if (values)
        member_put(view, "values", values);
    return values;
}

/* Files that cannot be read are no reason to show nothing else. */
static void files_fill(views_t *self, const view_t *view, const jm_job_report_t *job,
                       const jm_task_report_t *task)
{
    view_key_t key = {job->id, task->task, .ended = task->outcome.ended};
    arena_t *arena = &view->request->arena;
    const char *why = self->source.fault.text;
    bool is_new;

    if (!job->shipped || job->options.temporary || !task->outcome.has_ended)
        return;

    json_t **files = &self->files[key_place(self->file_keys, VIEWS_KEPT, key, &is_new)];

    if (is_new || !*files) {
        json_decref(*files);
        *files = task_details_files(&self->source, arena, job->id, task->task);
    }
    member_put(view, "files",
               json_incref(*files)
                   ?: json_pack("{ss}", "why", text_to_utf8(arena, why, strlen(why))));
}

static bool task_fill(views_t *self, const view_t *view, const jm_job_report_t *job)
{
    uint64_t total = job->progress.total, number = task_of_interest(view->cluster, job);
    const char *asked = http_argument(view->request, "task");

    if (total == 0)
        return true;
    if (*asked && !units_parse_count(asked, 1, total, &number, &self->source.fault))
        return fault_set(&self->source.fault, FAULT_INPUT,
                         "there is no task %.20s: this job has %" PRIu64, asked, total);

    jm_task_report_t *task = source_task(&self->source, job->id, (uint32_t)number);
    bool is_filled = report_put(view, "task", task) && output_fill(self, view, job->id, task) &&
                     values_fill(self, view, job->id, task->task);

    if (is_filled)
        files_fill(self, view, job, task);
    jm_report_free(task);
    return is_filled;
}

/* By id, the jobs that it was skipped for, and those that they were skipped for. */
// NOLINTNEXTLINE(misc-no-recursion): at most UPSTREAM_ASKED deep
static void upstream_add(source_t *source, json_t *known, const jm_job_report_t *job)
{
    const jm_job_ids_t lists[] = {job->after, job->after_each};

    for (size_t list = 0; job->progress.skipped && list < COUNT_OF(lists); list++)
        for (size_t i = 0; i < lists[list].count && !source->is_cut_off; i++) {
            char id[24];

            snprintf(id, sizeof id, "%" PRIu64, lists[list].at[i]);
            if (json_object_get(known, id) || json_object_size(known) >= UPSTREAM_ASKED)
                continue;

            jm_job_report_t *earlier = source_job(source, lists[list].at[i]);

            json_object_set_new(known, id, earlier ? report_json(earlier) : json_null());
            if (earlier)
                upstream_add(source, known, earlier);
            jm_report_free(earlier);
        }
}

static jm_job_report_t *job_asked(views_t *self, const view_t *view)
{
    uint64_t id;

    return units_parse_count(http_argument(view->request, "id"), 1, INT64_MAX, &id,
                             &self->source.fault)
               ? source_job(&self->source, id)
               : NULL;
}

static bool tasks_fill(views_t *self, const view_t *view)
{
    jm_job_report_t *job = job_asked(self, view);
    bool is_filled = report_put(view, "job", job), is_new;

    if (is_filled && job->has_details) {
        view_key_t key = {.job = job->id};
        table_t *table = &self->tables[key_place(self->table_keys, TABLES_KEPT, key, &is_new)];

        if (is_new)
            table_clear(table);
        if ((is_filled = table_update(table, &self->source, job, view->cluster)))
            member_put(view, "table", table_page(table, view->request));
    }
    jm_report_free(job);
    return is_filled;
}

static bool job_fill(views_t *self, const view_t *view)
{
    jm_job_report_t *job = job_asked(self, view);
    bool is_filled = report_put(view, "job", job);

    if (is_filled) {
        member_put(view, "upstream", json_object());
        upstream_add(&self->source, json_object_get(view->json, "upstream"), job);
    }
    /* Others see no command, and may read no task. */
    if (is_filled && job->has_details) {
        member_put(view, "command", json_string(job_summary_command(&view->request->arena, job)));
        is_filled = tally_fill(self, view, job) && task_fill(self, view, job);
    }
    jm_report_free(job);
    return is_filled;
}

/* `fill` may be NULL. */
static json_t *view_make(views_t *self, http_request_t *request, view_fill_t *fill, bool details)
{
    json_t *json = json_pack("{sf}", "now", (double)clock_wall() / SECOND);
    jm_cluster_report_t *cluster = source_cluster(&self->source, details);
    view_t view = {request, cluster, json};
    bool is_filled = report_put(&view, "cluster", cluster) && (!fill || fill(self, &view));

    jm_report_free(cluster);
    if (is_filled)
        return json;
    json_decref(json);
    return NULL;
}

json_t *views_get(views_t *self, const char *name, http_request_t *request)
{
    static const struct {
        const char *name;
        view_fill_t *fill;
        bool needs_running_tasks;
    } VIEWS[] = {
        {"queue", queue_fill, false}, {"machines", NULL, true},   {"usage", usage_fill, false},
        {"flows", flows_fill, false}, {"flow", flow_fill, false}, {"job", job_fill, true},
        {"tasks", tasks_fill, true},
    };

    for (size_t i = 0; i < COUNT_OF(VIEWS); i++)
        if (strcmp(VIEWS[i].name, name) == 0)
            return view_make(self, request, VIEWS[i].fill, VIEWS[i].needs_running_tasks);
    self->source.is_cut_off = false;
    fault_record(&self->source.fault, FAULT_INPUT, "there is no such view");
    return NULL;
}

void views_clear(views_t *self)
{
    for (size_t i = 0; i < VIEWS_KEPT; i++) {
        tally_clear(&self->tallies[i]);
        tail_clear(&self->tails[i]);
        json_decref(self->files[i]);
    }
    for (size_t i = 0; i < TABLES_KEPT; i++)
        table_clear(&self->tables[i]);
}
