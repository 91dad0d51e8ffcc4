#define NCURSES_WIDECHAR 1
#include "client/watch/screen.h"

#include "client/cli/output/job_summary.h"
#include "common/base/text.h"

#include <curses.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define BAR_WIDTH 12
#define ROOMY 100 /* a narrower terminal goes without the extra columns */
#define ESCAPE_MILLISECONDS 50

enum {
    PLAIN,
    GOOD,
    BUSY,
    WARY,
    BAD
};

typedef struct {
    const char *heading;
    int width; /* 0 takes the rest; a negative one is aligned to the right */
    bool is_extra;
} column_t;

typedef const char *const *cells_t(arena_t *arena, const screen_t *screen, size_t row);

#define CELLS(arena, ...)                                                                          \
    arena_copy(arena, (const char *[]){__VA_ARGS__}, sizeof((const char *[]){__VA_ARGS__}))

void screen_open(void)
{
    if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
        console_fail(JM_INVALID, "jm top needs a terminal: 'jm jobs' and 'jm workers' print lists");
    setlocale(LC_CTYPE, "");
    if (!newterm(NULL, stdout, stdin))
        console_fail(JM_INVALID, "the terminal type '%s' is unknown here: try TERM=xterm",
                     getenv("TERM") ?: "");
    cbreak();
    noecho();
    curs_set(0);
    keypad(stdscr, TRUE);
    set_escdelay(ESCAPE_MILLISECONDS);
    if (*(getenv("NO_COLOR") ?: "") || start_color() == ERR)
        return;
    use_default_colors();
    init_pair(GOOD, COLOR_GREEN, -1);
    init_pair(BUSY, COLOR_CYAN, -1);
    init_pair(WARY, COLOR_YELLOW, -1);
    init_pair(BAD, COLOR_RED, -1);
}

/* All text reaches the terminal through here. A negative width aligns it to the right. */
static void text_draw(arena_t *arena, int y, int x, int width, const char *text)
{
    const char *safe = text_for_terminal(arena, text, strlen(text));
    int room = MIN(abs(width), COLS - x), needed = (int)text_width(safe);
    bool is_cut = needed > room;

    if (room <= 0 || y >= LINES)
        return;
    mvaddnstr(y, x + (width < 0 && !is_cut ? room - needed : 0), safe,
              (int)text_fit(safe, (size_t)(room - is_cut)));
    if (is_cut)
        addch('+');
}

static void line_draw(arena_t *arena, int y, int look, const char *text)
{
    attrset(look);
    text_draw(arena, y, 0, COLS, text);
    attrset(A_NORMAL);
}

static int colour_of(const char *state)
{
    static const struct {
        const char *state;
        int colour;
    } COLOURS[] = {
        {"running", BUSY}, {"finished", GOOD}, {"ready", GOOD},      {"failed", BAD},
        {"lost", BAD},     {"pending", WARY},  {"unreachable", BAD}, {"paused", WARY},
        {"drained", WARY}, {"draining", WARY},
    };

    for (size_t i = 0; i < COUNT_OF(COLOURS); i++)
        if (strcmp(COLOURS[i].state, state) == 0)
            return COLOR_PAIR(COLOURS[i].colour);
    return COLOR_PAIR(PLAIN);
}

static const char *bar_of(arena_t *arena, double part, double whole)
{
    char *bar = arena_format(arena, "[%*s]", BAR_WIDTH - 2, "");

    memset(bar + 1, '#', whole > 0 ? (size_t)((BAR_WIDTH - 2) * MIN(part / whole, 1)) : 0);
    return bar;
}

/* Nothing for 0. */
static const char *count_of(arena_t *arena, uint64_t count)
{
    return arena_format(arena, "%.0" PRIu64, count);
}

static const column_t JOB_COLUMNS[] = {
    {"JOB", -6, false},
    {"USER", 9, false},
    {"STATE", 9, false},
    {"", BAR_WIDTH, true},
    {"ENDED", -15, false},
    {"RUN", -5, false},
    {"FAIL", -7, false},
    {"TIME", -7, true},
    {"LEFT", -7, false},
    {"NAME", 0, false},
    {0},
};

static const char *const *job_cells(arena_t *arena, const screen_t *screen, size_t row)
{
    const jm_job_report_t *job = screen->survey->jobs.at[row];
    const jm_progress_t *now = &job->progress;
    uint32_t ended = report_tasks_ended(now);
    units_text_t time = report_elapsed(job->started_at, job->ended_at);

    return CELLS(arena, count_of(arena, job->id), job->user, jm_job_state_name(now->state),
                 bar_of(arena, ended, now->total), arena_format(arena, "%u/%u", ended, now->total),
                 count_of(arena, now->running), count_of(arena, now->failed),
                 arena_string(arena, time.text),
                 arena_string(arena, report_time_left(now->time_left).text), job->name);
}

static const column_t WORKER_COLUMNS[] = {
    {"WORKER", 14, false}, {"STATE", 11, false}, {"", BAR_WIDTH, true},
    {"SLOTS", -9, false},  {"LOAD", -6, false},  {"GPUS", -6, false},
    {"SPEED", -6, true},   {"NOTE", 0, false},   {0},
};

static const char *const *worker_cells(arena_t *arena, const screen_t *screen, size_t row)
{
    const jm_worker_t *worker = &screen->cluster->workers[row];
    const jm_node_t *node = &worker->node;

    return CELLS(
        arena, node->name, node->state, bar_of(arena, node->busy, node->slots),
        arena_format(arena, "%u/%u", node->busy, node->slots),
        arena_format(arena, "%.2f", worker->load), report_gpus(arena, worker),
        arena_format(arena, "%.2f", worker->speed),
        !worker->present && worker->heard_at > 0
            ? arena_format(arena, "last heard %s ago", report_elapsed(worker->heard_at, 0).text)
            : worker->why);
}

/* No cells means the headings. */
static void row_draw(arena_t *arena, int y, const column_t *columns, const char *const *cells,
                     int look)
{
    mvhline(y, 0, ' ' | look, COLS);
    for (int i = 0, x = 0; columns[i].heading; i++) {
        bool is_coloured = cells && !look && strcmp(columns[i].heading, "STATE") == 0;

        if (columns[i].is_extra && COLS < ROOMY)
            continue;
        attrset(is_coloured ? colour_of(cells[i]) : look);
        text_draw(arena, y, x, columns[i].width ?: COLS, cells ? cells[i] : columns[i].heading);
        x += abs(columns[i].width) + 1;
    }
    attrset(A_NORMAL);
}

static void pane_draw(screen_t *self, arena_t *arena, size_t which, int y, int height)
{
    const column_t *columns = which == PANE_JOBS ? JOB_COLUMNS : WORKER_COLUMNS;
    cells_t *cells = which == PANE_JOBS ? job_cells : worker_cells;
    pane_t *pane = &self->panes[which];
    size_t count = pane->count;

    pane->height = (size_t)MAX(height - 1, 1);
    pane->first_shown = MIN(MIN(pane->first_shown, pane->chosen), count - MIN(count, pane->height));
    if (pane->chosen >= pane->first_shown + pane->height)
        pane->first_shown = pane->chosen + 1 - pane->height;
    row_draw(arena, y++, columns, NULL, A_BOLD);
    if (count == 0)
        line_draw(arena, y, A_DIM, which == PANE_JOBS ? "There are no jobs." : "None has joined.");
    for (size_t i = pane->first_shown; i < MIN(count, pane->first_shown + pane->height); i++)
        row_draw(arena, y++, columns, cells(arena, self, i),
                 which == self->focus && i == pane->chosen ? A_REVERSE : A_NORMAL);
}

static void pair_draw(arena_t *arena, int *y, const char *label, const char *text)
{
    const int indent = 11;
    const char *rest = text_for_terminal(arena, text, strlen(text));

    if (*rest && *y < LINES - 1)
        line_draw(arena, *y, A_BOLD, label);
    while (*rest && *y < LINES - 1) {
        int size = (int)text_fit(rest, (size_t)MAX(COLS - indent, 2));

        text_draw(arena, (*y)++, indent, COLS, arena_format(arena, "%.*s", size, rest));
        rest += size;
    }
}

static void job_details_draw(arena_t *arena, int y, const jm_job_report_t *job)
{
    pair_draw(arena, &y, "Job", arena_format(arena, "%" PRIu64 " %s", job->id, job->name));
    pair_draw(arena, &y, "State", jm_job_state_name(job->progress.state));
    pair_draw(arena, &y, "Tasks", job_summary_counts(arena, &job->progress));
    pair_draw(arena, &y, "Stopped by", job->stopped_by);
    pair_draw(arena, &y, "Warning", job->warning);
    pair_draw(arena, &y, "Runs", job_summary_upstream(arena, job));
    for (size_t i = 0; i < job->waits_for.count; i++)
        pair_draw(arena, &y, "Waiting", job->waits_for.at[i]);
    for (size_t i = 0; i < job->cause_count; i++)
        pair_draw(arena, &y, "Failed", job_summary_cause(arena, &job->causes[i]));
    pair_draw(arena, &y, "Command", job_summary_command(arena, job));
}

static void worker_details_draw(arena_t *arena, int y, const jm_worker_t *worker)
{
    const jm_node_t *node = &worker->node;

    pair_draw(arena, &y, "Worker", node->name);
    pair_draw(arena, &y, "Host", node->host);
    pair_draw(arena, &y, "State", node->state);
    pair_draw(arena, &y, "Why", worker->why);
    pair_draw(arena, &y, "Memory", units_size(node->memory).text);
    pair_draw(arena, &y, "Resources", report_resources(arena, node->resources));
    for (size_t i = 0; i < node->gpu_count; i++)
        pair_draw(arena, &y, "GPU", node->gpus[i].model);
    for (size_t i = 0; i < worker->running_count; i++)
        pair_draw(arena, &y, "Running",
                  arena_format(arena, "job %" PRIu64 ", task %u, for %s", worker->running[i].job,
                               worker->running[i].task,
                               report_elapsed(worker->running[i].started, 0).text));
}

static void heading_draw(const screen_t *self, arena_t *arena)
{
    static const jm_cluster_report_t unknown = {.manager.name = ""};
    const jm_cluster_report_t *cluster = self->cluster ?: &unknown;
    uint64_t waiting = self->survey ? self->survey->unended.tasks[JM_TASK_WAITING] : 0;
    uint64_t busy = 0, slots = 0;

    for (size_t i = 0; i < cluster->worker_count; i++) {
        const jm_worker_t *worker = &cluster->workers[i];
        uint32_t used = worker->present ? worker->node.busy : 0;

        busy += used;
        slots += worker->ready ? worker->node.slots : used;
    }

    line_draw(arena, 0, A_BOLD,
              arena_format(arena,
                           "%s: %" PRIu64 " of %" PRIu64 " slots busy, %" PRIu64 " task%s waiting",
                           cluster->manager.name, busy, slots, waiting, plural(waiting)));
    if (self->trouble)
        line_draw(arena, 1, COLOR_PAIR(BAD), arena_format(arena, "Out of date: %s", self->trouble));
    else if (cluster->disk_full)
        line_draw(arena, 1, COLOR_PAIR(BAD), "The manager's disk is full.");
    else if (cluster->paused)
        line_draw(arena, 1, COLOR_PAIR(WARY), "The queue is paused.");
}

static const char *keys_of(const screen_t *self)
{
    bool shows_details = self->job_shown || self->worker_shown;

    if (self->focus == PANE_WORKERS)
        return shows_details ? "Enter back  d drain/resume  q quit"
                             : "Tab jobs  Enter details  d drain/resume  q quit";
    return shows_details ? "Enter back  c cancel  r retry  h hold/release  p promote  q quit"
                         : "Tab workers  Enter details  c cancel  r retry  h hold/release  "
                           "p promote  q quit";
}

void screen_draw(screen_t *self)
{
    const int top = 2, room = LINES - top - 2;
    int jobs = (int)self->panes[PANE_JOBS].count;
    int workers = (int)self->panes[PANE_WORKERS].count;
    int for_workers = MIN(MAX(workers, 1) + 1, MAX(room / 2, room - MAX(jobs, 1) - 1));
    arena_t arena = {0};

    erase();
    heading_draw(self, &arena);
    if (self->job_shown) {
        job_details_draw(&arena, top, self->job_shown);
    } else if (self->worker_shown) {
        worker_details_draw(&arena, top, self->worker_shown);
    } else {
        pane_draw(self, &arena, PANE_JOBS, top, room - for_workers);
        pane_draw(self, &arena, PANE_WORKERS, LINES - 1 - for_workers, for_workers);
    }
    move(LINES - 1, 0);
    clrtoeol();
    line_draw(&arena, LINES - 1, self->message ? A_BOLD : A_DIM, self->message ?: keys_of(self));
    refresh();
    arena_clear(&arena);
}
