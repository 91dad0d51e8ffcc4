/* jm worker: one order to many workers. What it says of each is what the manager says afterwards.
 */
#include "client/cli/admin/worker_choice.h"
#include "client/cli/command_table.h"
#include "client/cli/output/report.h"
#include "common/base/clock.h"
#include "common/base/limits.h"

#include <string.h>
#include <unistd.h>

#define LOOK_INTERVAL (200 * MILLISECOND)
#define DEFAULT_LINES 50

/* As in WORKER_COMMAND.actions. */
typedef enum {
    DRAIN,
    RESUME,
    RESTART,
    STOP,
    FORGET,
    LOGS
} verb_t;

static const jm_worker_action_t ACTIONS[] = {JM_WORKER_DRAIN, JM_WORKER_RESUME, JM_WORKER_RESTART,
                                             JM_WORKER_STOP, JM_WORKER_FORGET};

typedef struct {
    invocation_t *invocation;
    verb_t verb;
    choice_t choice;
    jm_cluster_report_t *first, *latest; /* before the order, and since */
    int status;
} order_t;

static bool state_is(const jm_worker_t *worker, const char *state)
{
    return strcmp(worker->node.state, state) == 0;
}

/* It holds no lease, and so no task. */
static bool is_gone(const jm_worker_t *worker)
{
    return !worker->present && !state_is(worker, "unreachable");
}

static const char *shown_name(const order_t *self, const chosen_t *chosen)
{
    size_t length = strlen(self->first->user);
    bool is_own = !strncmp(chosen->name, self->first->user, length) && chosen->name[length] == '/';

    return is_own ? chosen->name + length + 1 : chosen->name;
}

static const char *state_in_words(arena_t *arena, const jm_worker_t *worker)
{
    return arena_format(arena, "%s%s%s%s%s", state_is(worker, "failed") ? "has " : "is ",
                        worker->node.state, *worker->why ? " (" : "", worker->why,
                        *worker->why ? ")" : "");
}

static const char *resumed_in_words(const order_t *self, const jm_worker_t *worker)
{
    arena_t *arena = &self->invocation->arena;

    if (worker->ready)
        return self->latest->paused ? "takes tasks again once the queue is resumed"
                                    : "takes tasks again";
    return arena_format(
        arena, "is not drained, but takes no tasks: it %s%s", state_in_words(arena, worker),
        state_is(worker, "stopped") ? " until workerd is started on its machine" : "");
}

static const char *outcome_in_words(const order_t *self, const jm_worker_t *worker, bool is_done)
{
    arena_t *arena = &self->invocation->arena;

    if (self->verb == RESUME)
        return resumed_in_words(self, worker);
    if (self->verb == DRAIN && state_is(worker, "draining"))
        return "takes no more tasks, and is finishing those that it has";
    if (self->verb == DRAIN && !worker->present)
        return arena_format(arena, "%s, and will be drained if it comes back",
                            state_in_words(arena, worker));
    if (self->verb == RESTART && worker->present)
        return is_done ? "has replaced its task runners" : "is replacing its task runners";
    return self->verb == STOP && worker->present ? "is stopping" : state_in_words(arena, worker);
}

static bool runs_earlier_task(const order_t *self, const jm_worker_t *worker)
{
    for (const jm_worker_t *was = self->first->workers;
         was < self->first->workers + self->first->worker_count; was++) {
        if (!report_is_same_worker(was, worker))
            continue;
        for (const jm_running_t *a = was->running; a < was->running + was->running_count; a++)
            for (const jm_running_t *b = worker->running;
                 b < worker->running + worker->running_count; b++)
                if (a->job == b->job && a->task == b->task && a->attempt == b->attempt)
                    return true;
    }
    return false;
}

typedef enum {
    UNDERWAY,
    DONE,
    HOPELESS
} order_state_t;

/* A worker that is resumed may be one that is booting, so a stopped or lost one is waited for. */
static order_state_t order_state(const order_t *self, const jm_worker_t *worker)
{
    switch (self->verb) {
    case DRAIN:
        return is_gone(worker) || state_is(worker, "drained") ? DONE
               : worker->drained                              ? UNDERWAY
                                                              : HOPELESS;
    case RESUME:
        if (worker->present && !worker->stopping)
            return worker->drained ? HOPELESS : DONE;
        return text_is_among(worker->node.state, WORDS("revoked", "failed", "forgotten"))
                   ? HOPELESS
                   : UNDERWAY;
    case RESTART:
        return is_gone(worker) ? HOPELESS : runs_earlier_task(self, worker) ? UNDERWAY : DONE;
    case STOP:
        if (worker->stopping)
            return UNDERWAY;
        return state_is(worker, "lost") ? HOPELESS : DONE;
    default:
        return DONE;
    }
}

static void look(order_t *self)
{
    jm_cluster_report_t *cluster = report_get_cluster(self->invocation->jm, self->verb == RESTART);

    choice_refresh(&self->choice, cluster);
    jm_report_free(self->latest);
    self->latest = cluster;
}

static void say(const order_t *self, const chosen_t *chosen, bool is_done)
{
    console_say("worker %s %s", shown_name(self, chosen),
                outcome_in_words(self, &chosen->now, is_done));
}

static void await(order_t *self, double timeout)
{
    int64_t limit = timeout < 0 ? INT64_MAX : clock_steady() + (int64_t)(timeout * SECOND);
    choice_t *choice = &self->choice;

    for (bool has_said = false;; has_said = true) {
        size_t left = 0;

        for (size_t i = 0; i < choice->count; i++) {
            order_state_t state = order_state(self, &choice->at[i].now);

            if (state == UNDERWAY)
                choice->at[left++] = choice->at[i];
            else
                say(self, &choice->at[i], true);
            if (state == HOPELESS)
                self->status = MAX(self->status, JM_FAILED);
        }
        choice->count = left;
        if (left == 0 || clock_steady() >= limit)
            break;
        if (!has_said)
            console_say("waiting for %s%s", shown_name(self, choice->at),
                        left > 1 ? arena_format(&self->invocation->arena, " and %zu more", left - 1)
                                 : "");
        usleep(LOOK_INTERVAL);
        look(self);
    }
    for (size_t i = 0; i < choice->count; i++)
        say(self, &choice->at[i], false);
    if (choice->count) {
        console_say("the time is up for %zu worker%s; the order stands", choice->count,
                    plural(choice->count));
        self->status = JM_TIMEOUT;
    }
}

/* A pattern means those that the order can apply to. */
static bool is_passed_over(const order_t *self, const chosen_t *chosen, double age)
{
    const jm_worker_t *worker = &chosen->now;

    if (self->verb == FORGET && age > 0 && is_gone(worker))
        return (double)clock_wall() / SECOND - worker->heard_at < age;
    return !chosen->is_named &&
           (self->verb == FORGET ? !is_gone(worker) : self->verb == RESTART && is_gone(worker));
}

/* A worker that cannot obey does not keep the order from the others. */
static void order_give(order_t *self, double age)
{
    choice_t *choice = &self->choice;
    size_t given = 0;

    for (size_t i = 0; i < choice->count; i++) {
        if (is_passed_over(self, &choice->at[i], age))
            continue;

        jm_status_t status =
            jm_control_worker(self->invocation->jm, choice->at[i].name, ACTIONS[self->verb],
                              invocation_flag(self->invocation, "now"));

        if (status == JM_OK) {
            choice->at[given++] = choice->at[i];
            continue;
        }
        if (!text_is_among(jm_error_cause(), WORDS("", "not-found", "forbidden")))
            must(status);
        console_say("%s", jm_error());
        self->status = MAX(self->status, (int)status);
    }
    if (given == 0 && self->status == JM_OK)
        console_say("none of these workers is %s", self->verb == RESTART ? "running"
                                                   : age > 0             ? "gone for that long"
                                                                         : "gone");
    choice->count = given;
}

static void log_print(const order_t *self, const chosen_t *chosen, uint32_t lines)
{
    arena_t *arena = &self->invocation->arena;
    const char *name = shown_name(self, chosen);
    const char *tag = self->choice.count > 1 ? arena_format(arena, "%s: ", name) : "";
    jm_cluster_report_t *report;

    must(jm_get_worker_report(self->invocation->jm, chosen->name, &report));

    const jm_worker_t *worker = report->workers;

    for (size_t i = worker->log.count - MIN(worker->log.count, lines); i < worker->log.count; i++)
        console_print("%s%s", tag, worker->log.at[i]);
    if (*worker->failure)
        console_print("%sit last failed to run at %s: %s", tag,
                      report_moment(worker->failed_at).text, worker->failure);
    else if (worker->log.count == 0)
        console_say("the manager has heard no log from %s", name);
    jm_report_free(report);
}

static void flags_check(const invocation_t *invocation, verb_t verb)
{
    bool has_names = invocation->operands.count > 1, all = invocation_flag(invocation, "all");

    if (all && has_names)
        invocation_refuse(invocation, "give names or --all, not both");
    if (!all && !has_names && !invocation_flag(invocation, "label") &&
        !invocation_flag(invocation, "older-than"))
        invocation_refuse(invocation,
                          "say which workers: names, patterns like 'pc*', --label or --all");
    if (invocation_flag(invocation, "now") && verb != RESTART)
        invocation_refuse(invocation, "--now goes with 'jm worker restart'");
    if (invocation_flag(invocation, "older-than") && verb != FORGET)
        invocation_refuse(invocation, "--older-than goes with 'jm worker forget'");
    if (invocation_flag(invocation, "tail") && verb != LOGS)
        invocation_refuse(invocation, "--tail goes with 'jm worker logs'");
    if (invocation_flag(invocation, "wait") && verb == LOGS)
        invocation_refuse(invocation, "'jm worker logs' has nothing to wait for");
    if (invocation_flag(invocation, "timeout") && !invocation_flag(invocation, "wait"))
        invocation_refuse(invocation, "--timeout goes with --wait");
}

static int run_worker(invocation_t *invocation)
{
    order_t self = {.invocation = invocation, .verb = (verb_t)invocation->action};

    flags_check(invocation, self.verb);

    double timeout = invocation_duration(invocation, "timeout", -1),
           age = invocation_duration(invocation, "older-than", 0);
    uint32_t lines = invocation_count(invocation, "tail", UINT32_MAX, DEFAULT_LINES);

    self.first = report_get_cluster(invocation_connect(invocation, 0), self.verb == RESTART);
    self.choice = workers_choose(invocation, self.first);
    if (self.verb == LOGS) {
        for (size_t i = 0; i < self.choice.count; i++)
            log_print(&self, &self.choice.at[i], lines);
    } else {
        order_give(&self, age);
        look(&self);
        if (invocation_flag(invocation, "wait"))
            await(&self, timeout);
        else
            for (size_t i = 0; i < self.choice.count; i++)
                say(&self, &self.choice.at[i], false);
    }
    free(self.choice.at);
    jm_report_free(self.first);
    jm_report_free(self.latest);
    return self.status;
}

const command_t WORKER_COMMAND = {
    .name = "worker",
    .operands = "drain|resume|restart|stop|forget|logs [NAME|PATTERN|LABEL...]",
    .summary = "Drain, resume, restart, stop or forget workers, or read their logs",
    .details =
        "'drain' lets a worker's tasks end and gives it no more, until 'resume'. 'restart' "
        "replaces its task runners, each once its task has ended. 'stop' returns its tasks to the "
        "queue and ends the daemon. 'forget' takes one that is gone off the list, until it comes "
        "back. 'logs' prints its latest lines, and why it last failed to run.\n"
        "A pattern has *, ? or [...], and needs quotes. Patterns, labels and --all mean the "
        "workers that you may control: all for an admin, and else your own.",
    .examples = WORDS("jm worker drain 'room2-*' --wait", "jm worker resume --all",
                      "jm worker restart --label gpu --now", "jm worker logs pc07",
                      "jm worker forget --older-than 7d"),
    .actions = WORDS("drain", "resume", "restart", "stop", "forget", "logs"),
    .flags = FLAGS(
        {.name = "all", .help = "every worker"},
        {.name = "label", .value_name = "LABEL", .help = "only those with this label"},
        {.name = "wait", .help = "until each is drained, back, restarted or stopped"},
        {.name = "timeout", .value_name = "TIME", .help = "with --wait: give up after this long"},
        {.name = "now", .help = "with restart: return the running tasks to the queue"},
        {.name = "older-than",
         .value_name = "TIME",
         .help = "with forget: only those that have been gone this long"},
        {.name = "tail", .value_name = "N", .help = "with logs: this many lines (default 50)"}),
    .least = 1,
    .most = ANY_NUMBER,
    .run = run_worker,
};
