#define NCURSES_WIDECHAR 1
#include "client/watch/screen.h"

#include "client/cli/output/job_summary.h"
#include "common/base/text.h"

#include <curses.h>
#include <locale.h>
#include <math.h>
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

typedef const char *const *cells_t(arena_t *arena, const json_t *row);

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

static const char *count_of(arena_t *arena, const json_t *object, const char *key)
{
    return arena_format(arena, "%.0" PRIu64, report_count(object, key));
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

static const char *const *job_cells(arena_t *arena, const json_t *job)
{
    const json_t *tasks = json_object_get(job, "tasks");
    uint64_t ended = report_tasks_ended(job), total = report_count(tasks, "total");
    double left = report_number(job, "time_left");
    units_text_t time =
        report_elapsed(report_number(job, "started_at"), report_number(job, "ended_at"));

    return CELLS(arena, count_of(arena, job, "id"), report_text(job, "user"),
                 report_text(job, "state"), bar_of(arena, (double)ended, (double)total),
                 arena_format(arena, "%" PRIu64 "/%" PRIu64, ended, total),
                 count_of(arena, tasks, "running"), count_of(arena, tasks, "failed"),
                 arena_string(arena, time.text),
                 left > 0 ? arena_string(arena, report_span(ceil(left)).text) : "",
                 report_text(job, "name"));
}

static const column_t WORKER_COLUMNS[] = {
    {"WORKER", 14, false}, {"STATE", 11, false}, {"", BAR_WIDTH, true},
    {"SLOTS", -9, false},  {"LOAD", -6, false},  {"GPUS", -6, false},
    {"SPEED", -6, true},   {"NOTE", 0, false},   {0},
};

static const char *const *worker_cells(arena_t *arena, const json_t *worker)
{
    const json_t *gpus = json_object_get(worker, "gpus");
    double busy = report_number(worker, "busy"), slots = report_number(worker, "slots");
    double heard = report_number(worker, "heard_at");

    return CELLS(arena, report_text(worker, "name"), report_text(worker, "state"),
                 bar_of(arena, busy, slots), arena_format(arena, "%g/%g", busy, slots),
                 arena_format(arena, "%.2f", report_number(worker, "load")),
                 json_array_size(gpus)
                     ? arena_format(arena, "%g/%zu", report_gpus_used(gpus), json_array_size(gpus))
                     : "",
                 arena_format(arena, "%.2f", report_number(worker, "speed")),
                 !report_worker_is_present(worker) && heard > 0
                     ? arena_format(arena, "last heard %s ago", report_elapsed(heard, 0).text)
                     : report_text(worker, "why"));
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
    size_t count = json_array_size(pane->rows);

    pane->height = (size_t)MAX(height - 1, 1);
    pane->first_shown = MIN(MIN(pane->first_shown, pane->chosen), count - MIN(count, pane->height));
    if (pane->chosen >= pane->first_shown + pane->height)
        pane->first_shown = pane->chosen + 1 - pane->height;
    row_draw(arena, y++, columns, NULL, A_BOLD);
    if (count == 0)
        line_draw(arena, y, A_DIM, which == PANE_JOBS ? "There are no jobs." : "None has joined.");
    for (size_t i = pane->first_shown; i < MIN(count, pane->first_shown + pane->height); i++)
        row_draw(arena, y++, columns, cells(arena, json_array_get(pane->rows, i)),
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

static void job_details_draw(arena_t *arena, int y, const json_t *job)
{
    const json_t *item;
    size_t i;

    pair_draw(arena, &y, "Job",
              arena_format(arena, "%s %s", count_of(arena, job, "id"), report_text(job, "name")));
    pair_draw(arena, &y, "State", report_text(job, "state"));
    pair_draw(arena, &y, "Tasks", job_summary_counts(arena, job));
    pair_draw(arena, &y, "Stopped by", report_text(job, "stopped_by"));
    pair_draw(arena, &y, "Warning", report_text(job, "warning"));
    pair_draw(arena, &y, "Runs", job_summary_upstream(arena, job));
    json_array_foreach (json_object_get(job, "waits_for"), i, item)
        pair_draw(arena, &y, "Waiting", json_string_value(item));
    json_array_foreach (json_object_get(job, "causes"), i, item)
        pair_draw(arena, &y, "Failed", job_summary_cause(arena, item));
    pair_draw(arena, &y, "Command", job_summary_command(arena, job));
}

static void worker_details_draw(arena_t *arena, int y, const json_t *worker)
{
    const json_t *item;
    size_t i;

    pair_draw(arena, &y, "Worker", report_text(worker, "name"));
    pair_draw(arena, &y, "Host", report_text(worker, "host"));
    pair_draw(arena, &y, "State", report_text(worker, "state"));
    pair_draw(arena, &y, "Why", report_text(worker, "why"));
    pair_draw(arena, &y, "Memory", units_size(report_count(worker, "memory")).text);
    pair_draw(arena, &y, "Resources", report_resources(arena, worker));
    json_array_foreach (json_object_get(worker, "gpus"), i, item)
        pair_draw(arena, &y, "GPU", report_text(item, "model"));
    json_array_foreach (json_object_get(worker, "running"), i, item)
        pair_draw(arena, &y, "Running",
                  arena_format(arena, "job %s, task %s, for %s", count_of(arena, item, "job"),
                               count_of(arena, item, "task"),
                               report_elapsed(report_number(item, "started"), 0).text));
}

static void heading_draw(const screen_t *self, arena_t *arena)
{
    double busy = 0, slots = 0;
    const json_t *item;
    size_t i;

    json_array_foreach (self->panes[PANE_WORKERS].rows, i, item) {
        double used = report_worker_is_present(item) ? report_number(item, "busy") : 0;

        busy += used;
        slots += report_is(item, "state", "ready") ? report_number(item, "slots") : used;
    }

    line_draw(arena, 0, A_BOLD,
              arena_format(arena, "%s: %.0f of %.0f slots busy, %" PRIu64 " task%s waiting",
                           report_text(json_object_get(self->cluster, "manager"), "name"), busy,
                           slots, self->waiting, plural(self->waiting)));
    if (self->trouble)
        line_draw(arena, 1, COLOR_PAIR(BAD), arena_format(arena, "Out of date: %s", self->trouble));
    else if (report_flag(self->cluster, "disk_full"))
        line_draw(arena, 1, COLOR_PAIR(BAD), "The manager's disk is full.");
    else if (report_flag(self->cluster, "paused"))
        line_draw(arena, 1, COLOR_PAIR(WARY), "The queue is paused.");
}

static const char *keys_of(const screen_t *self)
{
    if (self->focus == PANE_WORKERS)
        return self->details ? "Enter back  d drain/resume  q quit"
                             : "Tab jobs  Enter details  d drain/resume  q quit";
    return self->details ? "Enter back  c cancel  r retry  h hold/release  p promote  q quit"
                         : "Tab workers  Enter details  c cancel  r retry  h hold/release  "
                           "p promote  q quit";
}

void screen_draw(screen_t *self)
{
    const int top = 2, room = LINES - top - 2;
    int jobs = (int)json_array_size(self->panes[PANE_JOBS].rows);
    int workers = (int)json_array_size(self->panes[PANE_WORKERS].rows);
    int for_workers = MIN(MAX(workers, 1) + 1, MAX(room / 2, room - MAX(jobs, 1) - 1));
    arena_t arena = {0};

    erase();
    heading_draw(self, &arena);
    if (self->details) {
        (self->focus == PANE_JOBS ? job_details_draw : worker_details_draw)(&arena, top,
                                                                            self->details);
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
