/* jm fetch. */
#include "client/cli/command_table.h"
#include "common/base/units.h"

static int run_fetch(call_t *call)
{
    const char *folder = call_flag(call, "into") ?: ".";
    jm_job_t job = call_job(call, 0);
    jm_progress_t now = {0};
    jm_fetched_t fetched;
    jm_status_t status = jm_wait(call->jm, job, 0, &now);

    must(status == JM_TIMEOUT && now.total ? JM_OK : status);
    console_catch_interrupts();
    must(jm_fetch(call->jm, job, folder, &fetched));
    if (fetched.files)
        console_say("fetched %" PRIu64 " file%s (%s)", fetched.files, plural(fetched.files),
                    units_size(fetched.bytes).text);
    else
        console_say("job %" PRIu64 " has no result files%s", job, now.ended ? "" : " yet");
    if (now.waiting + now.running > 0)
        console_say("%u of its %u task%s had not ended: fetch again after 'jm wait %" PRIu64 "'",
                    now.waiting + now.running, now.total, plural(now.total), job);
    return JM_OK;
}

const command_t FETCH_COMMAND = {
    .name = "fetch",
    .operands = "JOB",
    .summary = "Bring home the files that a job's tasks made",
    .details =
        "What an ended task made, changed or removed in its scratch folder is done here too. "
        "Files of yours that it displaces are kept in jm-JOB/before/. If tasks disagree on a name, "
        "or you have "
        "changed one of its files since the submit, all of the task's files "
        "go to jm-JOB/TASK/. A job that ran in place has nothing to fetch.",
    .examples = WORDS("jm fetch last", "jm fetch 12 --into results"),
    .flags = FLAGS({.name = "into", .value_name = "DIR", .help = "in place of this directory"}),
    .least = 1,
    .most = 1,
    .run = run_fetch,
};
