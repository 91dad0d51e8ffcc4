/* A retry changes several jobs, in several commits. */
#include "tests/sim/cases/cases.h"
#include "tests/sim/cases/script.h"

#define COMMITS_TRIED 5

static void control(uint64_t job, Pb__Control__Action action)
{
    Pb__Control *request = script_ask(PB__MESSAGE__BODY_CONTROL);

    request->job = job;
    request->action = action;
    script_await();
}

static void feeder_retry_crash_at(unsigned commit)
{
    script_open(0, NULL);
    script_submit(3)->open = true;

    uint64_t fed = script_await()->id;

    script_submit(1)->options->feeds = fed;

    uint64_t feeder = script_await()->id;

    control(feeder, PB__CONTROL__ACTION__CANCEL);
    expect(script_describe(fed)->cancelled == 3, "a fed job outlasts its feeder");
    head.planned = (crash_t){CRASH_BEFORE_REPLY, commit, .downtime = MILLISECOND};
    control(feeder, PB__CONTROL__ACTION__RETRY);
    pool_run_for(5 * SECOND);

    const Pb__JobInfo *info = script_describe(fed);

    expect(info->open && info->waiting == 3, "a crash in commit %u leaves %u tasks cancelled",
           commit, info->cancelled);
    script_close();
}

static void feeder_retry_outlasts_a_crash(void)
{
    for (unsigned commit = 0; commit < COMMITS_TRIED; commit++)
        feeder_retry_crash_at(commit);
}

const case_t RETRY_CASES[] = {{"feeder-retry", feeder_retry_outlasts_a_crash}, {0}};
