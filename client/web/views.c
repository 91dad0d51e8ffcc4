#include "client/web/views.h"

#include "client/cli/output/job_summary.h"
#include "common/base/clock.h"
#include "common/base/limits.h"
#include "common/base/text.h"

#include <string.h>

#define UNENDED_SHOWN 200
#define WARNINGS_ASKED 10

typedef bool view_fill_t(views_t *self, http_request_t *request, json_t *view);

/* False for NULL, which a report that failed is. */
static bool member_put(json_t *view, const char *name, json_t *value)
{
    return json_object_set_new(view, name, value) == 0;
}

/* A listing does not say which jobs no worker can take, so the first few that wait are asked. */
static void warnings_add(source_t *source, arena_t *arena, const json_t *jobs)
{
    size_t asked = 0, i;
    json_t *job;

    json_array_foreach (jobs, i, job) {
        jm_progress_t now = {0};

        if (!report_is(job, "state", "queued"))
            continue;
        if (asked++ == WARNINGS_ASKED)
            return;
        jm_wait(source_jm(source), report_count(job, "id"), 0, &now);
        if (now.total == 0 && report_count(json_object_get(job, "tasks"), "total") > 0)
            return;
        member_put(job, "warning",
                   json_string(text_to_utf8(arena, now.warning, strlen(now.warning))));
    }
}

static bool member_share(json_t *view, const char *name, const json_t *survey, const char *key)
{
    return member_put(view, name, json_incref(json_object_get(survey, key)));
}

static bool queue_fill(views_t *self, http_request_t *request, json_t *view)
{
    const json_t *survey = source_survey(&self->source, UNENDED_SHOWN);

    warnings_add(&self->source, &request->arena, json_object_get(survey, "unended"));
    return member_share(view, "unended", survey, "unended") &&
           member_share(view, "ended", survey, "ended") &&
           member_share(view, "tasks", survey, "unended_tasks");
}

static bool usage_fill(views_t *self, http_request_t *request, json_t *view)
{
    (void)request;
    return member_put(view, "usage", source_usage(&self->source));
}

static bool flows_fill(views_t *self, http_request_t *request, json_t *view)
{
    (void)request;
    return member_share(view, "flows", source_survey(&self->source, UNENDED_SHOWN), "flows");
}

static bool flow_fill(views_t *self, http_request_t *request, json_t *view)
{
    const char *user = http_argument(request, "user"), *group = http_argument(request, "group");
    bool is_own = report_is(json_object_get(view, "cluster"), "user", user);

    return json_object_update_new(view, source_flow(&self->source, user, group, is_own)) == 0;
}

/* Where the key is kept. A new one takes the place of the one longest unused. */
static size_t key_place(view_key_t *keys, view_key_t key, bool *is_new)
{
    size_t place = 0;

    *is_new = true;
    for (size_t i = 0; *is_new && i < VIEWS_KEPT; i++) {
        *is_new =
            keys[i].job != key.job || keys[i].task != key.task || keys[i].stream != key.stream;
        if (!*is_new || keys[i].used_at < keys[place].used_at)
            place = i;
    }
    keys[place] = key;
    keys[place].used_at = clock_steady();
    return place;
}

static bool tally_fill(views_t *self, const json_t *job, json_t *view)
{
    view_key_t key = {.job = report_count(job, "id")};
    bool is_new;
    tally_t *tally = &self->tallies[key_place(self->tally_keys, key, &is_new)];

    if (is_new)
        tally_clear(tally);
    return tally_update(tally, &self->source, job) && member_put(view, "tally", tally_json(tally));
}

/* The task most worth seeing: the one longest at work, else one that failed, else the first. */
static uint64_t task_of_interest(const json_t *cluster, const json_t *job)
{
    const json_t *worker, *running, *oldest = NULL;
    size_t i, k;

    json_array_foreach (json_object_get(cluster, "workers"), i, worker)
        json_array_foreach (json_object_get(worker, "running"), k, running)
            if (report_count(running, "job") == report_count(job, "id") &&
                (!oldest || report_number(running, "started") < report_number(oldest, "started")))
                oldest = running;
    if (oldest)
        return report_count(oldest, "task");
    return report_count(json_array_get(json_object_get(job, "causes"), 0), "example_task") ?: 1;
}

static bool output_fill(views_t *self, http_request_t *request, const json_t *job, json_t *view)
{
    uint64_t total = report_count(json_object_get(job, "tasks"), "total");
    uint64_t number = task_of_interest(json_object_get(view, "cluster"), job);
    const char *asked = http_argument(request, "task");
    const char *stream = http_argument(request, "stream");
    bool is_new;

    if (total == 0)
        return true;
    if (*asked && !units_parse_count(asked, 1, total, &number, &self->source.fault))
        return fault_set(&self->source.fault, FAULT_INPUT,
                         "there is no task %.20s: this job has %" PRIu64, asked, total);

    json_t *task = source_task(&self->source, report_count(job, "id"), (uint32_t)number);

    if (!member_put(view, "task", task))
        return false;

    bool wants_stderr =
        *stream ? strcmp(stream, "stderr") == 0 : !*asked && report_is(task, "state", "failed");
    view_key_t key = {report_count(job, "id"), (uint32_t)number,
                      .stream = wants_stderr ? JM_STDERR : JM_STDOUT};
    tail_t *tail = &self->tails[key_place(self->tail_keys, key, &is_new)];

    if (is_new)
        tail_clear(tail);
    member_put(view, "stream", json_string(wants_stderr ? "stderr" : "stdout"));
    return tail_update(tail, &self->source, key.job, task, key.stream) &&
           member_put(view, "output", tail_json(tail, &request->arena));
}

static bool job_fill(views_t *self, http_request_t *request, json_t *view)
{
    uint64_t id;

    if (!units_parse_count(http_argument(request, "id"), 1, INT64_MAX, &id, &self->source.fault) ||
        !member_put(view, "job", source_job(&self->source, id)))
        return false;

    const json_t *job = json_object_get(view, "job");

    /* Others see no command, and may read no task. */
    if (!json_object_get(job, "command"))
        return true;
    member_put(view, "command", json_string(job_summary_command(&request->arena, job)));
    return tally_fill(self, job, view) && output_fill(self, request, job, view);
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
    };

    for (size_t i = 0; i < COUNT_OF(VIEWS); i++) {
        if (strcmp(VIEWS[i].name, name) != 0)
            continue;

        json_t *view = json_pack("{sf}", "now", (double)clock_wall() / SECOND);

        if (member_put(view, "cluster",
                       source_cluster(&self->source, VIEWS[i].needs_running_tasks)) &&
            (!VIEWS[i].fill || VIEWS[i].fill(self, request, view)))
            return view;
        json_decref(view);
        return NULL;
    }
    self->source.is_cut_off = false;
    fault_record(&self->source.fault, FAULT_INPUT, "there is no such view");
    return NULL;
}

void views_clear(views_t *self)
{
    for (size_t i = 0; i < VIEWS_KEPT; i++) {
        tally_clear(&self->tallies[i]);
        tail_clear(&self->tails[i]);
    }
}
