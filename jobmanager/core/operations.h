/* What the core's files call in each other. */
#pragma once

#include "jobmanager/core/state.h"

/* A request whose key is known. */
typedef struct {
    const sender_t *from;
    const key_row_t *key;
    user_t *user;
    const Pb__Message *message;
    job_t *task_job; /* under a task's key: the job whose ticket it showed */
} request_t;

typedef enum {
    ACCESS_NONE,
    ACCESS_SEE,  /* its place in the queue and its counts */
    ACCESS_READ, /* its details and results */
    ACCESS_FEED, /* send it messages and tasks */
    ACCESS_OWN,
} access_t;

/* Of one worker's free resources: what earlier jobs wait for, and later ones must leave. */
typedef struct {
    uint32_t cpus;
    uint64_t memory;
    bool gpus;
    const char *names[8];
    size_t name_count;
} reserved_t;

/* The ready jobs, in the order in which they may take a slot. Only one is walked at a time,
 * and no job may change meanwhile. */
typedef struct {
    uint64_t serial;
    user_t *user;
    lane_t *unopened, *current; /* the second: of the job given last */
    struct open_lanes open;
    job_t *member; /* given last, of a group that divides its slots */
} lineup_t;

/* Where an answer goes. */
typedef struct {
    peer_t peer;
    uint64_t request;
} reply_to_t;

static inline reply_to_t reply_to(const request_t *request)
{
    return (reply_to_t){request->from->peer, request->message->request};
}

/* outbox.c: all that the core stores or says */
arena_t *outbox_arena(core_t *core);
void core_record(core_t *core, record_t record);
void job_record(core_t *core, job_t *job, job_row_t row);
void worker_record(core_t *core, worker_row_t row);
letter_t *outbox_letter(core_t *core, reply_to_t to, Pb__Message__BodyCase kind);
void *outbox_reply(core_t *core, reply_to_t to, Pb__Message__BodyCase kind);
void outbox_fill(core_t *core, letter_t *letter, const job_t *job, unsigned fill);
letter_t *outbox_tell(core_t *core, worker_t *worker, Pb__Message__BodyCase kind);
void outbox_refuse(core_t *core, reply_to_t to, Pb__Refusal__Cause cause, const char *format, ...)
    PRINTF_LIKE(4, 5);
const Pb__Message *refusal_now(core_t *core, const Pb__Message *of, Pb__Refusal__Cause cause,
                               const char *format, ...) PRINTF_LIKE(4, 5);
void outbox_notice(core_t *core, bool fault, const char *format, ...) PRINTF_LIKE(3, 4);

/* spans.c: `part` is some of one span, with that span's other fields */
void span_put(core_t *core, job_t *job, span_row_t part);
void tasks_resize(core_t *core, job_t *job, uint32_t last);
void tasks_succeed(core_t *core, job_t *job, span_row_t part);
void tasks_fail(core_t *core, job_t *job, span_row_t part);
void tasks_cancel(core_t *core, job_t *job, span_row_t part);
void tasks_requeue(core_t *core, job_t *job, span_row_t part);
void tasks_skip(core_t *core, job_t *job, span_row_t part);
void setback_record(core_t *core, job_t *job, range_t range, bool skipped);
void cursor_advance(core_t *core, job_t *job, uint32_t last, span_state_t state);
void tasks_return(core_t *core, job_t *job, span_row_t part);
void tasks_cancel_range(core_t *core, job_t *job, range_t range, bool leased_too, ranges_t *ended);
span_row_t span_part(const span_t *span, uint32_t first, uint32_t last);
bool lease_find(job_t *job, const worker_t *worker, uint32_t attempt, range_t *within,
                span_row_t *part);
void lease_tell_cancel(core_t *core, const span_row_t *part);

/* attempts.c */
void attempts_on_outcomes(core_t *core, worker_t *worker, const Pb__Outcomes *outcomes);
void attempts_on_returned(core_t *core, worker_t *worker, const Pb__Holding *returned);
void attempts_lose(core_t *core, worker_t *worker, bool may_have_started, const char *why);

/* verdicts.c */
void verdict_on_pass(core_t *core, stint_t *stint, const span_row_t *part);
void verdict_on_failure(core_t *core, stint_t *stint, span_row_t part, const outcome_t *outcome);
void verdict_on_no_directory(core_t *core, stint_t *stint);
void verdict_on_member_failure(core_t *core, stint_t *stint, span_row_t part,
                               const outcome_t *outcome);
void verdicts_review(core_t *core, job_t *job);
void verdicts_close(core_t *core, job_t *job);
void verdicts_recover(core_t *core, job_t *job);
bool stint_is_witness(const stint_t *stint);

/* dispatch.c and placement.c */
void dispatch(core_t *core);
uint32_t dispatch_room_left(core_t *core, job_t *job, worker_t *worker);
void dispatch_retract(core_t *core, worker_t *worker);
void dispatch_retract_all(core_t *core);
void worker_reconsider(core_t *core, worker_t *worker);
bool worker_takes_tasks(const worker_t *worker);
bool worker_serves(const worker_t *worker, const job_t *job);
bool worker_suits(const core_t *core, const worker_t *worker, const job_t *job);
bool worker_may_run(const core_t *core, worker_t *worker, job_t *job);
bool worker_other_exists(core_t *core, job_t *job, uint32_t but, uint32_t nor, bool witness);
span_t *span_for_worker(core_t *core, job_t *job, worker_t *worker, bool prefetch);

/* jobs.c */
void jobs_settle(core_t *core);
void job_stop(core_t *core, job_t *job, stop_t why);
void job_destroy(core_t *core, job_t *job);
job_t *job_for(core_t *core, const request_t *request, uint64_t id, access_t needed);

/* access.c */
bool job_is_open_to(const job_t *job, const key_row_t *key);
access_t job_access(core_t *core, const request_t *request, job_t *job);
bool worker_has_key(const worker_t *worker, const request_t *request);
bool worker_holds_job(const request_t *request, job_t *job);
bool ticket_check(core_t *core, request_t *request);
void task_key_ensure(core_t *core, user_t *user);
void credentials_add(core_t *core, const job_t *job, const worker_t *worker, Pb__Assign *assign);

/* resources.c */
uint32_t worker_free_slots(const worker_t *worker);
const char *resources_lacking(const core_t *core, const worker_t *worker, const Pb__Needs *needs);
uint32_t resources_room(const core_t *core, const worker_t *worker, const job_t *job,
                        const reserved_t *reserved);
uint32_t resources_capacity(const core_t *core, const worker_t *worker, const job_t *job);
const char *resources_scarce(const core_t *core, const worker_t *worker, const job_t *job);
uint32_t resources_spare(const core_t *core, const worker_t *worker, const Pb__Needs *needs,
                         const reserved_t *reserved);
uint32_t resources_shared_room(const core_t *core, const Pb__Needs *needs, bool now);
bool resources_reserve(const core_t *core, worker_t *worker, job_t *job, reserved_t *reserved);
void cards_choose(const worker_t *worker, const job_t *job, const reserved_t *reserved,
                  span_row_t *lease);

/* lineup.c and usage.c */
lineup_t lineup_start(core_t *core);
job_t *lineup_next(core_t *core, lineup_t *lineup);
bool lineup_passes(core_t *core, lineup_t *lineup, job_t *job, worker_t *worker);
job_t *lineup_next_for(core_t *core, lineup_t *lineup, worker_t *worker);
void lineup_reserve(core_t *core, lineup_t *lineup, job_t *job, worker_t *worker,
                    reserved_t *reserved);
bool lane_may_start(const core_t *core, lane_t *lane);
bool lineup_is_contested(const core_t *core, const job_t *job);
uint32_t job_room(const job_t *job);
bool job_may_fill(job_t *job, worker_t *worker);
double usage_score(core_t *core, user_t *user);
void usage_add(core_t *core, const job_t *job, const span_row_t *lease, const outcome_t *outcome);
void flush_later(core_t *core);

/* leases.c and prefetch.c */
void assign_send(core_t *core, job_t *job, worker_t *worker, const span_row_t *part);
void lease_make(core_t *core, job_t *job, worker_t *worker, span_row_t part);
uint32_t assign_tasks(core_t *core, job_t *job, worker_t *worker, uint32_t most,
                      const reserved_t *reserved);
void lease_recall(core_t *core, job_t *job, span_row_t part);
int64_t prefetch_horizon(const core_t *core);
void worker_prefetch(core_t *core, worker_t *worker);
void prefetch_rebalance(core_t *core);
void worker_relist(core_t *core, worker_t *worker);
bool job_has_task_for(core_t *core, job_t *job, worker_t *worker);

/* estimates.c */
void estimates_learn(core_t *core, job_t *job, uint64_t total_time, uint32_t count);
const family_t *family_trusted(core_t *core, const job_t *job); /* NULL if it tells nothing */
void family_doubt(core_t *core, const job_t *job);

/* pace.c */
void pace_begin(core_t *core, job_t *job);
void pace_learn(core_t *core, stint_t *stint, const span_row_t *lease, const outcome_t *outcome);
void pace_remember(core_t *core, const job_t *job);
double worker_speed(const worker_t *worker, bool gpu);
double pace_task_time(const job_t *job, const worker_t *worker);
bool pace_outlasts(const core_t *core, const job_t *job, const worker_t *worker);
bool pace_is_near_end(const core_t *core, const job_t *job);
bool pace_declines(core_t *core, job_t *job, worker_t *worker);
int64_t pace_time_left(core_t *core, job_t *job);

/* speculation.c and preemption.c */
void twins_review(core_t *core, job_t *job);
void twins_forget(core_t *core, job_t *job);
const twin_t *twin_find(const job_t *job, const worker_t *worker, uint32_t task, uint32_t attempt);
bool twin_on_outcome(core_t *core, job_t *job, worker_t *worker, const outcome_t *outcome);
void twin_on_returned(job_t *job, worker_t *worker, const Pb__Holding *returned);
void preemption_watch(core_t *core);

/* together.c */
bool apart_dispatch(core_t *core); /* true if it started tasks together, and may have more to do */
bool together_is_feasible(core_t *core, job_t *job);
bool together_is_due(const core_t *core, job_t *job);
void together_on_pass(core_t *core, job_t *job, span_row_t part);
void together_review(core_t *core, job_t *job);

/* dependencies.c */
bool dependencies_check(core_t *core, const request_t *request, const Pb__JobOptions *options,
                        uint32_t count);
bool parents_check(const Pb__Parents *parents, uint32_t first, size_t count, fault_t *fault);
void dependencies_on_tasks(core_t *core, job_t *job, uint32_t first, const Pb__Parents *parents);
void dependencies_review(core_t *core, job_t *job);
void dependants_wake(core_t *core, const job_t *job);
void dependencies_tell(core_t *core, job_t *job);
job_t *dependant_unended(core_t *core, const job_t *job);
void fed_job_release(core_t *core, const job_t *feeder);
void skipped_reopen(core_t *core, job_t *job);

/* mail.c */
bool mark_has_reached(job_t *job, uint64_t sender, uint64_t sequence);
bool mark_is_new(core_t *core, job_t *job, uint64_t sender, uint64_t sequence);
bool mail_answer(core_t *core, reply_to_t to, job_t *job, const Pb__Message *message,
                 bool even_if_empty);
void mail_restart(core_t *core, job_t *job);

/* job_info.c and explain.c */
void job_info_fill(core_t *core, job_t *job, Pb__JobInfo *info);
letter_t *job_info_reply(core_t *core, reply_to_t to, job_t *job);
void job_describe(core_t *core, reply_to_t to, job_t *job, const Pb__Describe *describe);
void explain_job(core_t *core, job_t *job, Pb__JobInfo *info);
char *explain_stall(core_t *core, job_t *job); /* "" unless nothing can take the job's tasks */
char *explain_span(core_t *core, const span_row_t *span);

/* results.c and waiters.c */
bool results_answer(core_t *core, reply_to_t to, job_t *job, const Pb__ReadResults *read,
                    bool even_if_empty);
bool waiter_add(core_t *core, const request_t *request, job_t *job, uint64_t wait);
void waiters_wake(core_t *core, job_t *job);
void waiters_refuse(core_t *core, job_t *job, const user_t *only, Pb__Refusal__Cause cause,
                    const char *why);

/* sessions.c and adoption.c */
void adoption_run(core_t *core, worker_t *worker, const Pb__Message *message);
const Pb__Message *session_on_report(core_t *core, const request_t *request);
void session_renew_lease(core_t *core, worker_t *worker);
void worker_leave(core_t *core, worker_t *worker, presence_t how, const char *why);

/* submit_checks.c and names.c */
bool room_check(core_t *core, const request_t *request);
bool submit_takes_items(const Pb__Submit *submit);
bool submit_check(const Pb__Submit *submit, uint32_t *count, fault_t *fault);
bool append_check(const request_t *request, const job_t *job, fault_t *fault);
bool name_check(core_t *core, const request_t *request, const char *what, const char *name);

/* One for each request, in the file of that operation. */
void on_submit(core_t *core, const request_t *request);
void on_append(core_t *core, const request_t *request);
void on_describe(core_t *core, const request_t *request);
void on_list_jobs(core_t *core, const request_t *request);
void on_read_results(core_t *core, const request_t *request);
void on_read_items(core_t *core, const request_t *request);
void on_read_attempts(core_t *core, const request_t *request);
void on_control(core_t *core, const request_t *request);
void on_queue_control(core_t *core, const request_t *request);
void on_worker_control(core_t *core, const request_t *request);
void on_list_workers(core_t *core, const request_t *request);
void on_invite(core_t *core, const request_t *request);
void on_join(core_t *core, const request_t *request);
void on_list_users(core_t *core, const request_t *request);
void on_revoke(core_t *core, const request_t *request);
void on_send(core_t *core, const request_t *request);
void on_receive(core_t *core, const request_t *request);
void on_list_usage(core_t *core, const request_t *request);
void on_estimate(core_t *core, const request_t *request);
void on_hello(core_t *core, const request_t *request);
void retry_begin(core_t *core, reply_to_t to, job_t *job);
void retry_finish(core_t *core, const letter_t *letter);

/* core.c: NULL, with `request` filled in, if the message may be looked at further */
const Pb__Message *request_admit(core_t *core, const sender_t *from, const Pb__Message *message,
                                 request_t *request);
const Pb__Message *refusal_disk_full(core_t *core, const Pb__Message *of);
