#include "client/cli/commands/destroy.h"
#include "client/cli/output/listing.h"
#include "client/cli/output/report.h"
#include "common/base/text.h"

#include <string.h>

bool destroy_has_filter(const invocation_t *invocation)
{
    return invocation_flag(invocation, "older-than") || invocation_flag(invocation, "state") ||
           invocation_flag(invocation, "user");
}

static unsigned state_bit(const invocation_t *invocation, const char *name)
{
    for (jm_job_state_t state = 0; state <= JM_JOB_CANCELLED; state++)
        if (strcmp(name, jm_job_state_name(state)) == 0)
            return 1U << state;
    invocation_refuse(
        invocation,
        "'%s' is not a job's state: use finished, failed, cancelled, pending, queued or running",
        name);
}

static unsigned states_read(invocation_t *invocation)
{
    const char *given = invocation_flag(invocation, "state");
    unsigned states = 0;

    for (char *rest = given ? arena_string(&invocation->arena, given) : NULL; rest;)
        states |= state_bit(invocation, strsep(&rest, ","));
    return states;
}

/* A bare number would be seconds, where find(1) has taught people that it is days. */
static double age_read(const invocation_t *invocation)
{
    const char *text = invocation_flag(invocation, "older-than");
    double age = invocation_duration(invocation, "older-than", 0);

    if (age > 0 && !text[strspn(text, "0123456789.+ ")])
        invocation_refuse(invocation, "--older-than needs a unit, as in %sd", text);
    return age;
}

static void job_list(void *context, const jm_listed_t *job, uint64_t disk)
{
    listing_t *listing = context;

    if (!listing->columns)
        *listing = listing_begin(">ID USER STATE ENDED >DISK NAME");
    listing_add(listing, "%" PRIu64, job->id);
    listing_add_text(listing, job->user);
    listing_add_text(listing, jm_job_state_name(job->progress.state));
    listing_add_text(listing, report_moment(job->ended_at).text);
    listing_add_text(listing, units_size(disk).text);
    listing_add_text(listing, job->name);
}

int destroy_by_filter(invocation_t *invocation)
{
    listing_t listing = {0};
    jm_job_filter_t filter = {
        .user = invocation_flag(invocation, "user"),
        .all_users = invocation_flag(invocation, "all-users"),
        .states = states_read(invocation),
        .older_than = age_read(invocation),
        .dry_run = invocation_flag(invocation, "dry-run"),
        .visit = job_list,
        .context = &listing,
    };
    jm_destroyed_t counts;
    jm_status_t status = jm_destroy_jobs(invocation_connect(invocation, 0), &filter, &counts);

    if (listing.columns)
        listing_end(&listing);
    must(status);
    console_say("%s %" PRIu64 " job%s", filter.dry_run ? "would destroy" : "destroyed",
                counts.destroyed, plural(counts.destroyed));
    if (counts.needed)
        console_say("that leaves %" PRIu64 " on which jobs that have not ended depend",
                    counts.needed);
    if (counts.of_others)
        console_say("that leaves %" PRIu64 " of other users: see --user and --all-users",
                    counts.of_others);
    return JM_OK;
}
