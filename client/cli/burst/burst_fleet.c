/* The allocations of one `jm burst`: the manager says which have joined, the scheduler which have
 * gone, and the demand how many there should be. */
#include "client/cli/burst/burst.h"
#include "common/base/clock.h"
#include "common/base/limits.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define FAILURES_LIMIT 3
/* A scheduler may list a new job late, so one listing without it proves nothing. */
#define ABSENCES_LIMIT 2

typedef struct {
    char name[32]; /* its worker's too */
    char *id;
    int64_t submitted_at;
    unsigned absences;
    bool has_joined, is_connected, is_cancelled;
    batch_state_t state;
} allocation_t;

typedef struct {
    jm_t *jm;
    const burst_terms_t *terms;
    arena_t arena; /* for one turn */
    VECTOR(allocation_t) allocations;
    demand_t demand;
    uint32_t serial;
    uint32_t idle;     /* workers with no task and most of their time ahead */
    unsigned failures; /* since a worker last joined */
    int64_t list_at, submit_at;
    bool scheduler_is_silent, manager_is_silent;
} fleet_t;

static bool allocation_waits(const allocation_t *allocation)
{
    return !allocation->has_joined && !allocation->is_cancelled;
}

static void failure_count(fleet_t *self)
{
    self->failures++;
    self->submit_at = clock_steady() + self->terms->poll;
}

/* Without its token it ends as soon as it starts, so a failure here costs little. */
static void allocation_cancel(fleet_t *self, allocation_t *allocation, const char *why)
{
    const char *said;

    allocation->is_cancelled = true;
    if (batch_cancel(self->terms->system, &self->arena, allocation->id, &said))
        console_say("cancelled allocation %s: %s", allocation->id, why);
    else
        console_say("cannot cancel allocation %s, which will end as soon as it starts: %s",
                    allocation->id, said);
    burst_files_remove(&self->arena, self->terms, allocation->name);
}

static bool allocation_request(fleet_t *self, const char *name, const char **id)
{
    const burst_terms_t *terms = self->terms;
    jm_invitation_t invitation = {
        .own_workers = true,
        .lifetime = (double)(terms->queue_time + terms->shape.minutes * MINUTE) / SECOND,
        .address = terms->address,
    };
    batch_request_t request = {.shape = &terms->shape,
                               .name = name,
                               .options = terms->options,
                               .option_count = terms->option_count};
    char *token;
    fault_t fault;

    if (jm_invite(self->jm, &invitation, &token) != JM_OK) {
        *id = jm_error();
        return false;
    }
    bool written = burst_files_write(&self->arena, terms, token, &request, &fault);

    free(token);
    if (!written)
        *id = arena_string(&self->arena, fault.text);
    return written && batch_submit(terms->system, &self->arena, &request, id);
}

static void allocation_submit(fleet_t *self)
{
    allocation_t allocation = {.submitted_at = clock_steady(), .state = BATCH_ALIVE};
    const char *id;

    snprintf(allocation.name, sizeof allocation.name, "jm-%s-%u",
             strrchr(self->terms->folder, '/') + 1, ++self->serial);
    if (allocation_request(self, allocation.name, &id)) {
        allocation.id = mem_string(id);
        VECTOR_PUSH(self->allocations, allocation);
        console_say("submitted allocation %s, for the worker %s", id, allocation.name);
        return;
    }
    burst_files_remove(&self->arena, self->terms, allocation.name);
    console_say("cannot submit to %s: %s", self->terms->scheduler, id);
    /* While it holds others of ours, a refusal may only be the site's limit on their number. */
    if (self->allocations.count)
        self->submit_at = clock_steady() + self->terms->poll;
    else
        failure_count(self);
}

static void scheduler_ask(fleet_t *self)
{
    const char *listing;
    bool answered = batch_list(self->terms->system, &self->arena, &listing);

    if (!answered && !self->scheduler_is_silent)
        console_say("cannot ask %s about the allocations, and will keep trying: %s",
                    self->terms->scheduler, listing);
    self->scheduler_is_silent = !answered;
    self->list_at = clock_steady() + self->terms->poll;
    for (size_t i = 0; answered && i < self->allocations.count; i++) {
        allocation_t *allocation = &self->allocations.at[i];

        allocation->state = batch_state(self->terms->system, listing, allocation->id);
        allocation->absences = allocation->state == BATCH_UNLISTED ? allocation->absences + 1 : 0;
    }
}

static void worker_note(fleet_t *self, allocation_t *allocation, const jm_worker_t *worker)
{
    if (!allocation->has_joined) {
        console_say("allocation %s has started on %s", allocation->id, worker->node.host);
        allocation->has_joined = true;
        self->failures = 0;
    }
    allocation->is_connected = worker->present;
    if (worker->ready && worker->node.busy == 0) {
        /* One near its end may be refusing tasks that a new one would take. One that has only
         * just joined has yet to say when it closes. */
        bool is_young = worker->closes_in == 0 ||
                        worker->closes_in * SECOND > 0.75 * (double)self->terms->worker_time;

        self->idle += is_young;
    }
}

static const jm_worker_t *worker_find(const jm_cluster_report_t *cluster, const char *name)
{
    for (size_t i = cluster->worker_count; i-- > 0;)
        if (strcmp(cluster->workers[i].node.name, name) == 0)
            return &cluster->workers[i];
    return NULL;
}

static void workers_note(fleet_t *self, const jm_cluster_report_t *cluster)
{
    self->idle = 0;
    for (size_t i = 0; i < self->allocations.count; i++) {
        allocation_t *allocation = &self->allocations.at[i];
        const jm_worker_t *worker = worker_find(cluster, allocation->name);

        allocation->is_connected = false;
        if (worker)
            worker_note(self, allocation, worker);
    }
}

/* Returns whether it is still there. */
static bool allocation_review(fleet_t *self, allocation_t *allocation)
{
    bool is_gone = allocation->state == BATCH_ENDED || allocation->absences >= ABSENCES_LIMIT;

    if (is_gone && !allocation->is_connected) {
        if (allocation_waits(allocation)) {
            console_say("allocation %s ended before its worker joined: %s", allocation->id,
                        burst_log_explain(&self->arena, self->terms, allocation->name));
            failure_count(self);
        } else if (allocation->has_joined) {
            console_say("allocation %s has ended", allocation->id);
        }
        burst_files_remove(&self->arena, self->terms, allocation->name);
        free(allocation->id);
        return false;
    }
    if (allocation_waits(allocation) && allocation->state == BATCH_STUCK) {
        allocation_cancel(
            self, allocation,
            arena_format(&self->arena, "it is in an error state: %s",
                         batch_explain(self->terms->system, &self->arena, allocation->id)));
        failure_count(self);
    }
    if (allocation_waits(allocation) &&
        clock_steady() - allocation->submitted_at > self->terms->queue_time)
        allocation_cancel(self, allocation, "it has waited for its --queue-time");
    return true;
}

static void allocations_review(fleet_t *self)
{
    size_t kept = 0;

    for (size_t i = 0; i < self->allocations.count; i++)
        if (allocation_review(self, &self->allocations.at[i]))
            self->allocations.at[kept++] = self->allocations.at[i];
    self->allocations.count = kept;
}

/* Leaves `wanted` in the queue. The oldest stay, since they are nearest its front. */
static void allocations_match(fleet_t *self, uint32_t wanted)
{
    uint32_t waiting = 0;

    for (size_t i = 0; i < self->allocations.count; i++)
        if (allocation_waits(&self->allocations.at[i]) && ++waiting > wanted)
            allocation_cancel(self, &self->allocations.at[i], "it is no longer needed");
    while (waiting++ < wanted && self->allocations.count < self->terms->most &&
           clock_steady() >= self->submit_at && !console_interrupted())
        allocation_submit(self);
}

static void fleet_adjust(fleet_t *self, const jm_cluster_report_t *cluster)
{
    workers_note(self, cluster);
    allocations_review(self);

    uint32_t wanted =
        demand_measure(&self->demand, self->jm, self->terms, cluster->paused, self->idle > 0);

    if (self->failures < FAILURES_LIMIT)
        allocations_match(self, wanted - MIN(wanted, self->idle));
}

static jm_status_t fleet_turn(fleet_t *self)
{
    jm_cluster_report_t *cluster;

    if (self->allocations.count && clock_steady() >= self->list_at)
        scheduler_ask(self);

    /* Workers first: a task that starts in between must not seem to wait behind a busy one. */
    jm_status_t status = jm_get_cluster_report(self->jm, false, &cluster);

    if (status == JM_OK)
        status = demand_list_jobs(&self->demand, self->jm, cluster->user);
    if (status == JM_OK)
        fleet_adjust(self, cluster);
    jm_report_free(cluster);
    return status;
}

static int fleet_serve(fleet_t *self, bool until_done)
{
    for (; !console_interrupted(); usleep((useconds_t)MIN(self->terms->poll, SECOND))) {
        arena_clear(&self->arena);

        jm_status_t status = fleet_turn(self);

        if (console_interrupted())
            break;
        if (status != JM_OK && strcmp(jm_error_cause(), "unreachable") != 0) {
            console_say("%s", jm_error());
            return (int)status;
        }
        if (status != JM_OK && !self->manager_is_silent)
            console_say("%s; still trying", jm_error());
        self->manager_is_silent = status != JM_OK;
        if (self->failures >= FAILURES_LIMIT) {
            console_say("giving up, since %u allocations in a row have failed", self->failures);
            return JM_FAILED;
        }
        if (status == JM_OK && until_done && !self->demand.any_fits)
            break;
    }
    return JM_OK;
}

int fleet_run(jm_t *jm, const burst_terms_t *terms, bool until_done)
{
    fleet_t self = {.jm = jm, .terms = terms};
    int status = fleet_serve(&self, until_done);
    uint64_t running = 0;

    allocations_match(&self, 0);
    for (size_t i = 0; i < self.allocations.count; i++) {
        running += self.allocations.at[i].is_connected;
        burst_files_remove(&self.arena, terms, self.allocations.at[i].name);
        free(self.allocations.at[i].id);
    }
    if (running)
        console_say("%" PRIu64 " worker%s will leave once idle for %s", running, plural(running),
                    units_duration(terms->idle_exit).text);
    free(self.allocations.at);
    demand_clear(&self.demand);
    arena_clear(&self.arena);
    return status;
}
