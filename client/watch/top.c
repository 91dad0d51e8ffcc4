/* jm top's keys, and when it asks the manager. */
#include "client/watch/top.h"

#include "client/watch/screen.h"
#include "common/base/clock.h"
#include "common/base/limits.h"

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

static json_t *chosen_row(const top_t *self)
{
    const pane_t *pane = &self->screen.panes[self->screen.focus];

    return json_array_get(pane->rows, pane->chosen);
}

/* The choice follows its job or worker as the rows move. */
static void pane_replace(pane_t *pane, json_t *rows, const char *key)
{
    const json_t *chosen = json_object_get(json_array_get(pane->rows, pane->chosen), key), *row;
    size_t i;

    pane->chosen = MIN(pane->chosen, MAX(json_array_size(rows), 1) - 1);
    json_array_foreach (rows, i, row)
        if (json_equal(json_object_get(row, key), chosen))
            pane->chosen = i;
    json_decref(pane->rows);
    pane->rows = rows;
}

static void top_update(top_t *self)
{
    screen_t *screen = &self->screen;
    json_t *cluster = source_cluster(&self->source, self->shows_details);
    const json_t *survey = cluster ? source_survey(&self->source, JOBS_SHOWN) : NULL;

    self->trouble = self->source.fault;
    screen->trouble = survey ? NULL : self->trouble.text;
    if (!survey) {
        json_decref(cluster);
        return;
    }

    json_t *jobs = json_copy(json_object_get(survey, "unended"));

    json_array_extend(jobs, json_object_get(survey, "ended"));
    screen->waiting = report_count(json_object_get(survey, "unended_tasks"), "waiting");
    json_decref(screen->cluster);
    screen->cluster = cluster;
    pane_replace(&screen->panes[PANE_JOBS], jobs, "id");
    pane_replace(&screen->panes[PANE_WORKERS], json_incref(json_object_get(cluster, "workers")),
                 "name");
    json_decref(screen->details);
    screen->details = NULL;
    if (self->shows_details && chosen_row(self))
        screen->details = screen->focus == PANE_JOBS
                              ? source_job(&self->source, report_count(chosen_row(self), "id"))
                              : json_incref(chosen_row(self));
    self->shows_details = screen->details;
}

static void top_act(top_t *self, const char *action, const char *target)
{
    self->screen.message = source_act(&self->source, &self->arena, action, target)
                               ?: arena_string(&self->arena, self->source.fault.text);
    self->message_until = clock_steady() + MESSAGE_TIME;
    self->update_at = 0;
}

static void on_job_key(top_t *self, int key, const json_t *job)
{
    const char *id = arena_format(&self->arena, "%" PRIu64, report_count(job, "id"));

    if (key == 'c' && report_flag(job, "ended")) {
        self->screen.message = arena_format(&self->arena, "job %s has ended already", id);
        self->message_until = clock_steady() + MESSAGE_TIME;
    } else if (key == 'c') {
        self->to_cancel = id;
        self->screen.message = arena_format(&self->arena, "Press y to cancel job %s (%s)", id,
                                            report_text(job, "name"));
    } else if (key == 'r') {
        top_act(self, "retry", id);
    } else if (key == 'h') {
        top_act(self, report_is(job, "state", "pending") ? "release" : "hold", id);
    } else if (key == 'p') {
        top_act(self, "promote", id);
    }
}

static void on_worker_key(top_t *self, int key, const json_t *worker)
{
    bool is_drained =
        report_is(worker, "state", "drained") || report_is(worker, "state", "draining");

    if (key == 'd')
        top_act(self, is_drained ? "resume" : "drain", report_text(worker, "name"));
}

static void on_moving_key(screen_t *screen, int key)
{
    pane_t *pane = &screen->panes[screen->focus];
    size_t last = MAX(json_array_size(pane->rows), 1) - 1;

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
    if (chosen_row(self))
        (self->screen.focus == PANE_JOBS ? on_job_key : on_worker_key)(self, key, chosen_row(self));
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

int top_run(call_t *call)
{
    double interval = MAX(call_duration(call, "interval", 1), SHORTEST_INTERVAL);
    top_t self = {0};

    source_open(&self.source, call);
    screen_open();
    top_loop(&self, (int64_t)(interval * SECOND));
    endwin();
    for (size_t i = 0; i < PANE_COUNT; i++)
        json_decref(self.screen.panes[i].rows);
    json_decref(self.screen.cluster);
    json_decref(self.screen.details);
    arena_clear(&self.arena);
    source_close(&self.source);
    return JM_OK;
}
