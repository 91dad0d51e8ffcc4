#include "client/cli/output/plan_chart.h"

#include "common/base/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define LEAST_LENGTH 1e-18 /* that can be scaled up to a chart */
#define TERMINAL_ROWS_LIMIT 64

/* In pixels. */
#define LEFT 56
#define TOP 60
#define PLOT_WIDTH 1100
#define RIGHT 40
#define BOTTOM 36
#define ROW 28
#define BAR 22
#define CHARACTER 7.3

static const char *shown_name(arena_t *arena, const jm_plan_t *plan, uint32_t task)
{
    const char *name = plan->tasks[task].name;

    return text_for_terminal(arena, name, strlen(name));
}

static void print_repeated(FILE *out, char character, size_t count)
{
    while (count--)
        fputc(character, out);
}

/* A task as [name===], or as much of that as fits. A name is shown whole or not at all. */
static void print_bar(FILE *out, const char *name, size_t width)
{
    if (width < 2) {
        print_repeated(out, '#', width);
        return;
    }
    const char *label = text_width(name) <= width - 2 ? name : "";

    fprintf(out, "[%s", label);
    print_repeated(out, '=', width - 2 - text_width(label));
    fputc(']', out);
}

static uint32_t rows_in_use(const jm_plan_t *plan)
{
    uint32_t rows = MIN(plan->processors, TERMINAL_ROWS_LIMIT / 4);

    for (size_t task = 0; task < plan->task_count; task++)
        rows = MAX(rows, plan->tasks[task].processor + 1);
    return rows;
}

void plan_chart_print(FILE *out, const jm_plan_t *plan, size_t columns)
{
    uint32_t rows = MIN(rows_in_use(plan), TERMINAL_ROWS_LIMIT);
    size_t width = MAX(columns, 40) - strlen("P00  100%") - 1;
    double scale = plan->length > 0 ? width / plan->length : 0;
    arena_t arena = {0};

    for (uint32_t row = 0; row < rows; row++) {
        size_t column = 0;
        double busy = 0;

        fprintf(out, "P%-2u ", row);
        for (size_t i = 0; i < plan->task_count; i++) {
            const jm_planned_t *place = &plan->tasks[plan->order[i]];

            if (place->processor != row)
                continue;

            size_t from = MAX(column, (size_t)lround(place->start * scale));
            size_t to = lround(place->end * scale);

            busy += place->end - place->start;
            if (to <= from)
                continue;
            print_repeated(out, '.', from - column);
            print_bar(out, shown_name(&arena, plan, plan->order[i]), to - from);
            column = to;
        }
        print_repeated(out, '.', width - column);
        fprintf(out, " %3.0f%%\n", 100 * busy * scale / width);
    }
    fprintf(out, "    0%*.10g busy\n", (int)width - 1, plan->length);
    if (rows < rows_in_use(plan))
        fprintf(out, "Only %u processors are shown; --gantt FILE.svg shows all.\n", rows);
    arena_clear(&arena);
}

static void write_xml_text(FILE *out, const char *text, size_t size)
{
    for (size_t i = 0; i < size; i++)
        if (strchr("<>&\"'", text[i]))
            fprintf(out, "&#%d;", text[i]);
        else
            fputc(text[i], out);
}

static void draw_axes(FILE *out, const jm_plan_t *plan, uint32_t rows, double scale)
{
    unsigned foot = TOP + rows * ROW;

    for (uint32_t row = 0; row < rows; row++)
        fprintf(out, "<text x='%d' y='%u' text-anchor='end'>P%u</text>\n", LEFT - 8,
                TOP + row * ROW + ROW / 2 + 4, row);
    if (scale == 0)
        return;

    double step = pow(10, floor(log10(plan->length / 2)));

    step *= plan->length > 10 * step ? 2 : plan->length < 4 * step ? 0.5 : 1;
    for (int tick = 0; tick * step <= plan->length; tick++) {
        double x = LEFT + tick * step * scale;

        fprintf(out,
                "<path d='M%.1f %dV%u' stroke='#ddd'/>"
                "<text x='%.1f' y='%u' text-anchor='middle'>%g</text>\n",
                x, TOP, foot + 4, x, foot + 20, tick * step);
    }
}

static void draw_task(FILE *out, const char *name, const jm_planned_t *place, double scale,
                      bool is_critical)
{
    double x = LEFT + place->start * scale, width = (place->end - place->start) * scale;
    unsigned y = TOP + place->processor * ROW + (ROW - BAR) / 2;
    size_t room = MAX(0, width - 4) / CHARACTER;

    fprintf(out, "<g><title>");
    write_xml_text(out, name, strlen(name));
    fprintf(out,
            ": %.10g to %.10g</title><rect x='%.2f' y='%u' width='%.2f' height='%d' fill='%s'%s/>",
            place->start, place->end, x, y, MAX(width, 0.5), BAR,
            is_critical ? "#f4b36a" : "#a9cbe8", width >= 3 ? " stroke='#fff'" : "");
    if (text_width(name) <= room || room >= 4) {
        bool is_cut = text_width(name) > room;

        fprintf(out, "<text x='%.2f' y='%u' text-anchor='middle'>", x + width / 2, y + BAR / 2 + 4);
        write_xml_text(out, name, text_fit(name, room - is_cut));
        fprintf(out, "%s</text>", is_cut ? "&#8230;" : "");
    }
    fprintf(out, "</g>\n");
}

void plan_chart_draw_svg(FILE *out, const jm_plan_t *plan)
{
    uint32_t rows = rows_in_use(plan);
    unsigned width = LEFT + PLOT_WIDTH + RIGHT, height = TOP + rows * ROW + BOTTOM;
    double scale = plan->length > LEAST_LENGTH ? PLOT_WIDTH / plan->length : 0;
    bool *is_critical = mem_zeroed(plan->task_count * sizeof *is_critical);
    arena_t arena = {0};

    fprintf(out,
            "<svg xmlns='http://www.w3.org/2000/svg' width='%u' height='%u' viewBox='0 0 %u %u' "
            "font-family='monospace' font-size='12' fill='#222'>\n"
            "<rect width='100%%' height='100%%' fill='#fff'/>\n"
            "<text x='%d' y='24' font-size='16'>Length %.10g, ",
            width, height, width, height, LEFT, plan->length);
    if (plan->is_optimal)
        fprintf(out, "proven optimal</text>\n");
    else
        fprintf(out, "lower bound %.10g</text>\n", plan->lower_bound);
    fprintf(out, "<text x='%d' y='44'>The critical path is orange.</text>\n", LEFT);
    draw_axes(out, plan, rows, scale);
    for (size_t i = 0; i < plan->critical_count; i++)
        is_critical[plan->critical_path[i]] = true;
    for (size_t i = 0; i < plan->task_count; i++) {
        uint32_t task = plan->order[i];

        draw_task(out, shown_name(&arena, plan, task), &plan->tasks[task], scale,
                  is_critical[task]);
    }
    fprintf(out, "</svg>\n");
    free(is_critical);
    arena_clear(&arena);
}
