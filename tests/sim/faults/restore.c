/* A backup, and later a restore into a new database, while the workers and clients live on. The
 * old clients are turned away, and new ones see the restored jobs through. The late plans are
 * submitted afterwards, and so get the ids of jobs that the backup lacks. */
#include "jobmanager/core/state/indexes.h"
#include "tests/sim/cluster/snapshot.h"
#include "tests/sim/cluster/stored.h"
#include "tests/sim/faults/scenario.h"

static struct {
    event_t back_up, restore;
    bool backed_up, loading;
} restore;

static void successor_read(void *subject);

static void on_back_up(void *unused)
{
    restore.backed_up = head_back_up();
    if (!restore.backed_up) {
        event_after(&restore.back_up, scenario.span / 16, on_back_up, unused);
        return;
    }
    snapshot_back_up();
    ledger_on_backup();
}

/* A restored job may also expire, since nobody asks for it meanwhile. */
static bool job_has_gone(plan_t *plan, const Pb__Message *reply)
{
    plan->gone = plan->done = reply->body_case == PB__MESSAGE__BODY_DONE ||
                              (is_refusal(reply, PB__REFUSAL__CAUSE__NOT_FOUND) &&
                               (plan->destroy_asked || plan->feed == FEED_STAGED));
    return plan->gone;
}

static void on_destroyed(void *owner, const Pb__Message *reply)
{
    plan_t *plan = owner;

    if (!job_has_gone(plan, reply)) /* another job still depends on it */
        event_after(&plan->next, MAX(agenda_now() / 8, SECOND), successor_read, plan);
}

static void on_results(void *owner, const Pb__Message *reply)
{
    plan_t *plan = owner;

    if (job_has_gone(plan, reply))
        return;
    expect(reply->body_case == PB__MESSAGE__BODY_RESULTS, "restore: job %lu cannot be read",
           plan->id);

    const Pb__Results *results = reply->results;
    outcomes_reader_t reader = {.from = results->outcomes};

    for (outcome_t outcome; reader.from && outcomes_next(&reader, &outcome);)
        ledger_restored_check(plan, &outcome);
    if (!results->job->ended) {
        event_after(&plan->next, MAX(agenda_now() / 8, SECOND), successor_read, plan);
        return;
    }
    client_control(plan, PB__CONTROL__ACTION__DESTROY);
    plan->caller.on_reply = on_destroyed;
}

static void on_released(void *owner, const Pb__Message *reply)
{
    plan_t *plan = owner;

    if (job_has_gone(plan, reply))
        return;
    client_read(plan, 1, 0);
    plan->caller.on_reply = on_results;
}

static void on_closed(void *owner, const Pb__Message *reply)
{
    plan_t *plan = owner;

    if (job_has_gone(plan, reply))
        return;
    client_control(plan, PB__CONTROL__ACTION__RELEASE);
    plan->caller.on_reply = on_released;
}

/* It does not know how far the old client had come, so it closes and releases the job first. */
static void successor_read(void *subject)
{
    plan_t *plan = subject;
    Pb__Append *append = caller_ask(&plan->caller, PB__MESSAGE__BODY_APPEND, on_closed);

    append->job = plan->id;
    append->seal = append->close = true;
}

static void on_old_reply(void *owner, const Pb__Message *reply)
{
    plan_t *plan = owner;

    expect(is_refusal(reply, PB__REFUSAL__CAUSE__RESTORED),
           "restore: the old client of %s is still served", plan->options.name);
    plan->caller.database = head.database;
    plan->done = plan->gone;
    if (!plan->gone)
        successor_read(plan);
}

static void client_supersede(plan_t *plan, uint64_t database)
{
    plan->superseded = plan->gone = true;
    plan->done = false;
    plan->retries_asked++; /* for the checks, its tasks may now start anew */
    event_clear(&plan->next);
    plan->caller.database = database;
    if (!plan->caller.request || !plan->caller.request->database)
        client_describe(plan, on_old_reply);
    plan->caller.on_reply = on_old_reply;
}

static void on_restore(void *unused)
{
    (void)unused;
    event_clear(&restore.back_up);
    if (!restore.backed_up)
        return;
    for (int i = 0; i < scenario.first_late; i++)
        client_supersede(&scenario.plans[i], head.database);
    head_restore(mishaps_outage());
    snapshot_restore(head.database);
    mishaps_on_restore();
    programs_probe();
    restore.loading = true;
}

void restore_on_recovered(core_t *core)
{
    job_t *job;

    if (!restore.loading)
        return;
    restore.loading = false;
    RB_FOREACH (job, job_ranks, &core->queue) {
        plan_t *plan = plan_named(job->options->name);

        plan->id = job->row.id;
        plan->gone = false;
    }
}

void restore_plan(void)
{
    restore = (typeof(restore)){0};
    scenario.first_late = scenario.plan_count;
    if (!scenario.features.restore || scenario.regime != REGIME_ANYTHING)
        return;
    scenario.first_late = (int)chance_between(1, scenario.plan_count);
    scenario.restore_at = chance_between(scenario.span / 8, scenario.span - 1);
    event_after(&restore.back_up, chance_between(0, scenario.restore_at), on_back_up, NULL);
    event_after(&restore.restore, scenario.restore_at, on_restore, NULL);
}
