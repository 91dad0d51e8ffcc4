/* jm fetch. */
#include "client/cli/command_table.h"
#include "client/cli/output/report.h"

static const char *const *patterns_of(invocation_t *invocation)
{
    size_t count = invocation->operands.count;
    const char **patterns = arena_alloc(&invocation->arena, count * sizeof *patterns);

    for (size_t i = 1; i < count; i++)
        patterns[i - 1] = invocation->operands.at[i];
    patterns[count - 1] = NULL;
    return patterns;
}

static int run_fetch(invocation_t *invocation)
{
    const char *folder = invocation_flag(invocation, "into") ?: ".";
    jm_range_t tasks = invocation_task_range(invocation);
    jm_job_t job = invocation_job(invocation, 0);
    bool is_partial = invocation_flag(invocation, "task") || invocation->operands.count > 1;
    jm_progress_t now = report_get_progress(invocation->jm, job);
    jm_fetched_t fetched;

    console_catch_interrupts();
    must(jm_fetch_some(invocation->jm, job, tasks.first, tasks.last, patterns_of(invocation),
                       folder, &fetched));
    if (fetched.files)
        console_say("fetched %" PRIu64 " file%s (%s)", fetched.files, plural(fetched.files),
                    units_size(fetched.bytes).text);
    else
        console_say("job %" PRIu64 " has no %sresult files%s", job, is_partial ? "such " : "",
                    now.ended ? "" : " yet");
    if (now.waiting + now.running > 0)
        console_say("%u of its %u task%s had not ended: fetch again after 'jm wait %" PRIu64 "'",
                    now.waiting + now.running, now.total, plural(now.total), job);
    return JM_OK;
}

const command_t FETCH_COMMAND = {
    .name = "fetch",
    .operands = "JOB [GLOB...]",
    .summary = "Bring home the files that a job's tasks made",
    .details =
        "What an ended task made, changed or removed in its scratch folder is done here too. Files "
        "of yours that it displaces are kept in jm-JOB/before/. Files that tasks disagree on go to "
        "jm-JOB/TASK/, named by number and values, as do all of a task's files if you have changed "
        "one since the submit. A job "
        "that ran in place has nothing to fetch. With --checkpoint, a task that is waiting, "
        "running or "
        "cancelled gives its latest checkpoint.\n"
        "With GLOBs, only the files that they match travel and are written. They are as for "
        "--results: '*.csv' matches in any folder, out/ is all of that folder, and '!*.tmp' leaves "
        "files out. Quote them, or the shell fills them in from this directory. A later fetch "
        "gives the rest.",
    .examples =
        WORDS("jm fetch last", "jm fetch 12 --into results", "jm fetch 12 --task 3-5 '*.csv'"),
    .flags =
        FLAGS({.name = "into", .value_name = "DIR", .help = "in place of this directory"},
              {.name = "task", .value_name = "N[-M]", .help = "only the files of these tasks"}),
    .least = 1,
    .most = ANY_NUMBER,
    .run = run_fetch,
};
