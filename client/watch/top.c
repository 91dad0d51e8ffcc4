/* jm top's keys, and when it asks the manager. */
#include "client/watch/top.h"

#include "client/watch/screen.h"
#include "common/base/clock.h"
#include "common/base/limits.h"
#include "common/base/text.h"

#include <curses.h>
#include <poll.h>
#include <unistd.h>

#define ESCAPE 27
#define JOBS_SHOWN 1000
#define SHORTEST_INTERVAL 0.1
#define MESSAGE_TIME (5 * SECOND)
#define KEY_WAIT_MILLISECONDS 100

typedef struct {
    source_t source;
    screen_t screen;
    bool shows_details;
    const char *to_cancel; /* the job that the question on the screen is about */
    int64_t update_at, message_until;
    fault_t trouble;
    arena_t arena; /* of the latest key */
} top_t;

/* Each is NULL if its pane is empty. */
static const jm_job_report_t *chosen_job(const screen_t *screen)
{
    const pane_t *pane = &screen->panes[PANE_JOBS];

    return pane->count ? screen->survey->jobs.at[pane->chosen] : NULL;
}

static const jm_worker_t *chosen_worker(const screen_t *screen)
{
    const pane_t *pane = &screen->panes[PANE_WORKERS];

    return pane->count ? &screen->cluster->workers[pane->chosen] : NULL;
}

static void pane_resize(pane_t *pane, size_t count)
{
    pane->count = count;
    pane->chosen = MIN(pane->chosen, MAX(count, 1) - 1);
}

/* Here and for workers, the choice follows its row as the rows move. */
static void jobs_replace(screen_t *screen, const survey_t *survey, jm_job_t chosen)
{
    pane_t *pane = &screen->panes[PANE_JOBS];

    pane_resize(pane, survey->jobs.count);
    for (size_t i = 0; i < pane->count; i++)
        if (survey->jobs.at[i]->id == chosen)
            pane->chosen = i;
    screen->survey = survey;
}

static void workers_replace(screen_t *screen, jm_cluster_report_t *cluster)
{
    const jm_worker_t *chosen = chosen_worker(screen);
    pane_t *pane = &screen->panes[PANE_WORKERS];

    pane_resize(pane, cluster->worker_count);
    for (size_t i = 0; chosen && i < pane->count; i++)
        if (report_is_same_worker(&cluster->workers[i], chosen))
            pane->chosen = i;
    jm_report_free(screen->cluster);
    screen->cluster = cluster;
}

static void details_update(top_t *self)
{
    screen_t *screen = &self->screen;
    const jm_job_report_t *job = chosen_job(screen);

    jm_report_free(screen->job_shown);
    screen->job_shown = NULL;
    screen->worker_shown = NULL;
    if (self->shows_details && screen->focus == PANE_WORKERS)
        screen->worker_shown = chosen_worker(screen);
    else if (self->shows_details && job)
        screen->job_shown = source_job(&self->source, job->id);
    self->shows_details = screen->job_shown || screen->worker_shown;
}

static void top_update(top_t *self)
{
    screen_t *screen = &self->screen;
    jm_job_t chosen =
        chosen_job(screen) ? chosen_job(screen)->id : 0; /* its report is about to go */
    jm_cluster_report_t *cluster = source_cluster(&self->source, self->shows_details);
    const survey_t *survey = cluster ? source_survey(&self->source, JOBS_SHOWN) : NULL;

    self->trouble = self->source.fault;
    screen->trouble = survey ? NULL : self->trouble.text;
    if (!survey) {
        jm_report_free(cluster);
        return;
    }
    jobs_replace(screen, survey, chosen);
    workers_replace(screen, cluster);
    details_update(self);
}

static void top_act(top_t *self, const char *action, const char *target)
{
    self->screen.message = source_act(&self->source, &self->arena, action, target)
                               ?: arena_string(&self->arena, self->source.fault.text);
    self->message_until = clock_steady() + MESSAGE_TIME;
    self->update_at = 0;
}

static void on_job_key(top_t *self, int key, const jm_job_report_t *job)
{
    const char *id = arena_format(&self->arena, "%" PRIu64, job->id);

    if (key == 'c' && job->progress.ended) {
        self->screen.message = arena_format(&self->arena, "job %s has ended already", id);
        self->message_until = clock_steady() + MESSAGE_TIME;
    } else if (key == 'c') {
        self->to_cancel = id;
        self->screen.message =
            arena_format(&self->arena, "Press y to cancel job %s (%s)", id, job->name);
    } else if (key == 'r') {
        top_act(self, "retry", id);
    } else if (key == 'h') {
        top_act(self, job->progress.state == JM_JOB_PENDING ? "release" : "hold", id);
    } else if (key == 'p') {
        top_act(self, "promote", id);
    }
}

static void on_worker_key(top_t *self, int key, const jm_worker_t *worker)
{
    bool is_drained = text_is_among(worker->node.state, WORDS("drained", "draining"));

    if (key == 'd')
        top_act(self, is_drained ? "resume" : "drain", report_worker_name(&self->arena, worker));
}

static void on_moving_key(screen_t *screen, int key)
{
    pane_t *pane = &screen->panes[screen->focus];
    size_t last = MAX(pane->count, 1) - 1;

    if (key == '\t' || key == KEY_BTAB)
        screen->focus = (screen->focus + 1) % PANE_COUNT;
    else if (key == KEY_UP || key == 'k' || key == KEY_PPAGE)
        pane->chosen -= MIN(pane->chosen, key == KEY_PPAGE ? pane->height : 1);
    else if (key == KEY_DOWN || key == 'j' || key == KEY_NPAGE)
        pane->chosen = MIN(last, pane->chosen + (key == KEY_NPAGE ? pane->height : 1));
    else if (key == KEY_HOME || key == KEY_END)
        pane->chosen = key == KEY_HOME ? 0 : last;
}

static void on_key(top_t *self, int key)
{
    const char *to_cancel = self->to_cancel;

    self->to_cancel = self->screen.message = NULL;
    if (to_cancel) {
        if (key == 'y' || key == 'Y')
            top_act(self, "cancel", to_cancel);
        return;
    }
    arena_clear(&self->arena);
    if (key == '\n' || key == KEY_ENTER || key == ESCAPE) {
        self->shows_details = !self->shows_details && key != ESCAPE;
        self->update_at = 0;
    }
    if (!self->shows_details)
        on_moving_key(&self->screen, key);
    if (self->screen.focus == PANE_JOBS && chosen_job(&self->screen))
        on_job_key(self, key, chosen_job(&self->screen));
    else if (self->screen.focus == PANE_WORKERS && chosen_worker(&self->screen))
        on_worker_key(self, key, chosen_worker(&self->screen));
}

/* getch gives the same for this as for no key. */
static bool terminal_is_gone(void)
{
    struct pollfd input = {.fd = STDIN_FILENO};

    return poll(&input, 1, 0) > 0;
}

static void top_loop(top_t *self, int64_t interval)
{
    timeout(KEY_WAIT_MILLISECONDS);
    for (int key = ERR; key != 'q' && !console_interrupted() && !terminal_is_gone();
         key = getch()) {
        if (key != ERR && key != KEY_RESIZE)
            on_key(self, key);

        bool is_due = clock_steady() >= self->update_at;

        if (is_due) {
            top_update(self);
            self->update_at = clock_steady() + interval;
        }
        if (!self->to_cancel && clock_steady() > self->message_until)
            self->screen.message = NULL;
        if (is_due || key != ERR)
            screen_draw(&self->screen);
    }
}

int top_run(invocation_t *invocation)
{
    double interval = MAX(invocation_duration(invocation, "interval", 1), SHORTEST_INTERVAL);
    top_t self = {0};

    source_open(&self.source, invocation);
    screen_open();
    top_loop(&self, (int64_t)(interval * SECOND));
    endwin();
    jm_report_free(self.screen.cluster);
    jm_report_free(self.screen.job_shown);
    arena_clear(&self.arena);
    source_close(&self.source);
    return JM_OK;
}
