/* Connecting, reports and control. Reports are JSON text. */
#include "client/octave/native/binding.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Octave's count of Ctrl-Cs that it has not yet acted on (quit.h, which is C++). */
extern volatile sig_atomic_t octave_interrupt_state;

static bool interrupted(void *context)
{
    (void)context;
    return octave_interrupt_state > 0;
}

/* Not an Octave warning, which can be made an error and would then unwind through libjm. */
static void notice(void *context, const char *text)
{
    (void)context;
    fprintf(stderr, "jobmanager: %s\n", text);
}

/* [cluster, personal] = connect(profile); '' is the default. */
static void cluster_connect(const mex_call_t *call)
{
    const char *profile = in_text(call, 0);
    jm_t *jm;

    check(jm_connect(profile[0] ? profile : NULL, 0, &jm));
    jm_set_hooks(jm, &(jm_hooks_t){.interrupted = interrupted, .notice = notice});
    out_number(call, 0, held_add(HELD_CLUSTER, jm));
    out_array(call, 1, mxCreateLogicalScalar(jm_is_personal(jm)));
}

static jm_t *in_cluster(const mex_call_t *call)
{
    return in_held(call, 0, HELD_CLUSTER);
}

static jm_job_t in_job(const mex_call_t *call)
{
    return (jm_job_t)in_number(call, 1);
}

static void out_json(const mex_call_t *call, jm_status_t status, char **json)
{
    check(status);
    out_array(call, 0, mxCreateString(*json));
    free(*json);
}

static void report_profiles(const mex_call_t *call)
{
    char *json;

    out_json(call, jm_report_profiles(&json), &json);
}

static void report_managers(const mex_call_t *call)
{
    char *json;

    out_json(call, jm_discover(in_number(call, 0), &json), &json);
}

static void report_cluster(const mex_call_t *call)
{
    char *json;

    out_json(call, jm_report_cluster(in_cluster(call), false, &json), &json);
}

typedef struct {
    jm_jobs_t *jobs;
    VECTOR(double) ids, times;
    VECTOR(mxArray *) names;
} queue_t;

static void queue_release(queue_t *self)
{
    jm_jobs_close(self->jobs);
    free(self->ids.at);
    free(self->times.at);
    free((void *)self->names.at);
}

/* [ids, names, times_of_submission] = jobs(cluster) */
static void jobs_list(const mex_call_t *call)
{
    queue_t queue RELEASED_BY(queue_release) = {0};
    const jm_listed_t *page;
    size_t count;

    check(jm_jobs_open(in_cluster(call), 0, NULL, &queue.jobs));
    while (check(jm_jobs_next(queue.jobs, &page, &count)), count > 0)
        for (size_t i = 0; i < count; i++) {
            VECTOR_PUSH(queue.ids, (double)page[i].id);
            VECTOR_PUSH(queue.times, page[i].submitted_at);
            VECTOR_PUSH(queue.names, mxCreateString(page[i].name));
        }

    mwSize total = (mwSize)queue.ids.count;
    mxArray *ids = mxCreateDoubleMatrix(1, total, mxREAL), *names = mxCreateCellMatrix(1, total);
    mxArray *times = mxCreateDoubleMatrix(1, total, mxREAL);

    for (mwSize i = 0; i < total; i++) {
        mxGetPr(ids)[i] = queue.ids.at[i];
        mxGetPr(times)[i] = queue.times.at[i];
        mxSetCell(names, i, queue.names.at[i]);
    }
    out_array(call, 0, ids);
    out_array(call, 1, names);
    out_array(call, 2, times);
}

static void report_job(const mex_call_t *call)
{
    char *json;

    out_json(call, jm_report_job(in_cluster(call), in_job(call), &json), &json);
}

/* progress = wait(cluster, job, timeout); its state is '' if the manager did not answer. */
static void job_wait(const mex_call_t *call)
{
    static const char *fields[] = {"state", "ended", "total", "done", "failed", "warning"};
    jm_progress_t progress = {.total = UINT32_MAX};

    in_time(jm_wait(in_cluster(call), in_job(call), in_timeout(call, 2), &progress));

    mxArray *found = mxCreateStructMatrix(1, 1, COUNT_OF(fields), fields);
    bool answered = progress.total != UINT32_MAX;

    mxSetField(found, 0, "state",
               mxCreateString(answered ? jm_job_state_name(progress.state) : ""));
    field_set_number(found, 0, "ended", progress.ended);
    field_set_number(found, 0, "total", answered ? progress.total : 0);
    field_set_number(found, 0, "done",
                     progress.succeeded + progress.failed + progress.cancelled + progress.skipped);
    field_set_number(found, 0, "failed", progress.failed);
    mxSetField(found, 0, "warning", mxCreateString(progress.warning));
    out_array(call, 0, found);
}

/* control(cluster, job, action) */
static void control(const mex_call_t *call)
{
    static const char *const actions[] = {
        [JM_CANCEL] = "cancel",       [JM_DESTROY] = "destroy", [JM_HOLD] = "hold",
        [JM_RELEASE] = "release",     [JM_PROMOTE] = "promote", [JM_DEMOTE] = "demote",
        [JM_DELIVERED] = "delivered",
    };
    const char *name = in_text(call, 2);
    jm_action_t action = JM_CANCEL;

    while (strcmp(actions[action] ?: "", name) != 0)
        if (++action == COUNT_OF(actions))
            fail("invalid", "jobs have no action '%s'", name);
    check(jm_control(in_cluster(call), in_job(call), action, NULL));
}

/* cancel_tasks(cluster, job, first, last) */
static void cancel_tasks(const mex_call_t *call)
{
    check(jm_cancel_tasks(in_cluster(call), in_job(call), (uint32_t)in_number(call, 2),
                          (uint32_t)in_number(call, 3)));
}

/* local_start(slots), where 0 leaves them as they were. */
static void local_start(const mex_call_t *call)
{
    check(jm_local_start((unsigned)in_number(call, 0)));
}

static void local_stop(const mex_call_t *call)
{
    (void)call;
    check(jm_local_stop());
}

/* pause_queue(cluster, paused) */
static void pause_queue(const mex_call_t *call)
{
    check(jm_pause_queue(in_cluster(call), in_number(call, 1) != 0));
}

/* names = option_names() */
static void option_names(const mex_call_t *call)
{
    mwSize count = 0;

    while (jm_option((size_t)count))
        count++;

    mxArray *names = mxCreateCellMatrix(1, count);

    for (mwSize i = 0; i < count; i++)
        mxSetCell(names, i, mxCreateString(jm_option((size_t)i)->name));
    out_array(call, 0, names);
}

/* option_check(name, value) */
static void option_check(const mex_call_t *call)
{
    const char *name = in_text(call, 0);
    const char *value = in_text(call, 1);
    jm_spec_t *spec = jm_spec_new();
    jm_status_t status = jm_spec_set(spec, name, value);

    jm_spec_free(spec);
    check(status);
}

static void stderr_is_terminal(const mex_call_t *call)
{
    out_array(call, 0, mxCreateLogicalScalar(isatty(STDERR_FILENO) != 0));
}

const command_t cluster_commands[] = {
    {"stderr_is_terminal", stderr_is_terminal, 0},
    {"connect", cluster_connect, 1},
    {"report_profiles", report_profiles, 0},
    {"report_managers", report_managers, 1},
    {"report_cluster", report_cluster, 1},
    {"jobs", jobs_list, 1},
    {"report_job", report_job, 2},
    {"wait", job_wait, 3},
    {"control", control, 3},
    {"cancel_tasks", cancel_tasks, 4},
    {"local_start", local_start, 1},
    {"local_stop", local_stop, 0},
    {"pause_queue", pause_queue, 2},
    {"option_names", option_names, 0},
    {"option_check", option_check, 2},
    {0},
};
