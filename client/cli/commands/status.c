/* jm jobs and jm status. */
#include "client/cli/command_table.h"
#include "client/cli/output/job_summary.h"
#include "client/cli/output/listing.h"

#include <string.h>

static void list_job(void *context, jm_jobs_t *jobs, const jm_listed_t *job)
{
    const jm_progress_t *now = &job->progress;
    listing_t *listing = context;

    if (!listing->columns)
        *listing =
            listing_begin(">ID USER STATE >DONE >RUNNING >FAILED SUBMITTED >TIME >LEFT >DISK NAME");
    listing_add(listing, "%" PRIu64, job->id);
    listing_add_text(listing, job->user);
    listing_add_text(listing, jm_job_state_name(now->state));
    listing_add(listing, "%u/%u", now->succeeded, now->total);
    listing_add(listing, "%u", now->running);
    listing_add(listing, "%u", now->failed);
    listing_add(listing, "%.11s", report_moment(job->submitted_at).text + strlen("YYYY-"));
    listing_add_text(listing, report_elapsed(job->started_at, job->ended_at).text);
    listing_add_text(listing, report_time_left(now->time_left).text);
    listing_add_text(listing,
                     jm_jobs_disk(jobs, job) ? units_size(jm_jobs_disk(jobs, job)).text : "");
    listing_add_text(listing, job->name);
}

static int run_jobs(invocation_t *invocation)
{
    unsigned flags = invocation_flag(invocation, "active") ? JM_JOBS_UNENDED : 0;
    const char *group = invocation_flag(invocation, "group");
    jm_t *jm = invocation_connect(invocation, 0);
    listing_t listing = {0};

    if (invocation_flag(invocation, "json"))
        report_print_jobs(jm, flags, group);
    else if (report_each_job(jm, flags, group, list_job, &listing))
        listing_end(&listing);
    else
        console_say("there are no %sjobs", group ? "such " : flags ? "active " : "");
    return JM_OK;
}

const command_t JOBS_COMMAND = {
    .name = "jobs",
    .summary = "List the jobs, in queue order",
    .examples = WORDS("jm jobs", "jm jobs --active --json"),
    .flags = FLAGS({.name = "active", .help = "leave out the jobs that have ended"},
                   {.name = "group", .value_name = "NAME", .help = "only your jobs of this group"},
                   JSON_FLAG),
    .run = run_jobs,
};

static void print_job(arena_t *arena, const jm_job_report_t *job)
{
    listing_t pairs = listing_begin_pairs(0);
    double started = job->started_at, ended = job->ended_at;
    double task_time = job->progress.task_time;

    listing_pair(&pairs, "Job", "%" PRIu64, job->id);
    listing_pair(&pairs, "Name", "%s", job->name);
    listing_pair(&pairs, "User", "%s", job->user);
    listing_pair(&pairs, "State", "%s", jm_job_state_name(job->progress.state));
    listing_pair(&pairs, "Stopped", "%s", job->stopped_by);
    listing_pair(&pairs, "Tasks", "%u: %s", job->progress.total,
                 job_summary_counts(arena, &job->progress));
    listing_pair(&pairs, "Command", "%s", job_summary_command(arena, job));
    if (*job->directory)
        listing_pair(&pairs, "Folder", "%s (%s)", job->directory,
                     job->shipped ? "shipped" : "in-place");
    listing_pair(&pairs, "Needs", "%s", job_summary_needs(arena, job));
    if (job->priority != 0)
        listing_pair(&pairs, "Priority", "%d", job->priority);
    listing_pair(&pairs, "Group", "%s", job->group);
    listing_pair(&pairs, "Comes", "%s", job_summary_upstream(arena, job));
    listing_pair(&pairs, "Messages", "%.0u", job->messages);
    listing_pair(&pairs, "Disk", "%s", job->disk ? units_size(job->disk).text : "");
    listing_pair(&pairs, "Submitted", "%s", report_moment(job->submitted_at).text);
    listing_pair(&pairs, "Started", "%s", report_moment(started).text);
    listing_pair(&pairs, "Ended", "%s", report_moment(ended).text);
    if (started > 0)
        listing_pair(&pairs, "Time", "%s%s", report_elapsed(started, ended).text,
                     task_time > 0
                         ? arena_format(arena, " (about %s a task)", report_span(task_time).text)
                         : "");
    listing_pair(&pairs, "Time left", "%s", report_time_left(job->progress.time_left).text);
    listing_end(&pairs);
    job_summary_print_troubles(arena, job, false);
}

static int run_status(invocation_t *invocation)
{
    jm_job_t id = invocation_job(invocation, 0);
    jm_job_report_t *job = report_get_job(invocation->jm, id);

    if (!report_print_as_json(invocation, job))
        print_job(&invocation->arena, job);
    jm_report_free(job);
    return JM_OK;
}

const command_t STATUS_COMMAND = {
    .name = "status",
    .operands = "JOB",
    .summary = "Show a job's state, with its failures grouped by cause",
    .examples = WORDS("jm status last", "jm status 12 --json"),
    .flags = FLAGS(JSON_FLAG),
    .least = 1,
    .most = 1,
    .run = run_status,
};
