#include "client/cli/output/progress.h"

#include "client/cli/output/report.h"
#include "common/base/clock.h"
#include "common/base/limits.h"

#include <unistd.h>

#define FIRST_DRAW (300 * MILLISECOND) /* a quick job shows no bar at all */
#define DRAW_INTERVAL (100 * MILLISECOND)
#define RATE_WINDOW (10 * SECOND)
#define RATE_TASKS 20
#define NARROWEST_BAR 5
#define WIDEST_BAR 20
#define WORDS_WIDTH 62 /* kept free, so that the bar does not change its length */

progress_t progress_begin(jm_job_t job, bool wants_bar)
{
    int64_t now = clock_steady();

    return (progress_t){
        .job = job,
        .has_bar = wants_bar && console_has_status(),
        .began = now,
        .next_draw = now + FIRST_DRAW,
    };
}

double progress_patience(const progress_t *self)
{
    return self->has_bar ? 0.25 : 2;
}

static uint32_t count_done(const jm_progress_t *now)
{
    return now->succeeded + now->failed + now->cancelled + now->skipped;
}

static void write_rate(FILE *line, double rate)
{
    const char *unit = rate >= 1 ? "s" : rate * 60 >= 1 ? "min" : "h";
    double shown = rate >= 1 ? rate : rate * 60 >= 1 ? rate * 60 : rate * 3600;

    fprintf(line, "  %.*f/%s", shown < 10, shown, unit);
}

static void write_bar(FILE *line, const jm_progress_t *now, size_t columns)
{
    size_t width = MIN(columns - MIN(columns, WORDS_WIDTH), WIDEST_BAR);
    size_t full = (size_t)((uint64_t)count_done(now) * width / MAX(now->total, 1));

    if (width < NARROWEST_BAR)
        return;
    fputc('[', line);
    for (size_t i = 0; i < width; i++)
        fputc(i < full ? '#' : '-', line);
    fputs("] ", line);
}

progress_line_t progress_format(const jm_progress_t *now, double rate, int64_t elapsed,
                                size_t columns)
{
    progress_line_t out = {""};
    FILE *line = fmemopen(out.text, sizeof out.text, "w");

    if (!line)
        return out;
    write_bar(line, now, columns);
    fprintf(line, "%u/%u", count_done(now), now->total);
    if (now->failed > 0)
        fprintf(line, "  %u failed", now->failed);
    if (now->skipped > 0)
        fprintf(line, "  %u skipped", now->skipped);
    if (now->state == JM_JOB_RUNNING)
        fprintf(line, "  %u running", now->running);
    else
        fprintf(line, "  %s", jm_job_state_name(now->state));
    if (rate > 0)
        write_rate(line, rate);
    if (now->time_left > 0)
        fprintf(line, "  %s left", report_time_left(now->time_left).text);
    else
        fprintf(line, "  %s", units_duration(elapsed - elapsed % SECOND).text);
    fclose(line);
    return out;
}

/* Over the last ten or twenty seconds, or longer where tasks end seldom. Time in the queue does not
 * count. */
static double measure_rate(progress_t *self, const jm_progress_t *now, int64_t time)
{
    progress_sample_t sample = {time, count_done(now)};

    if (!self->has_sample || now->state != JM_JOB_RUNNING || sample.done < self->newer.done)
        self->older = self->newer = sample;
    self->has_sample = true;
    if (time - self->newer.time >= RATE_WINDOW && sample.done - self->newer.done >= RATE_TASKS) {
        self->older = self->newer;
        self->newer = sample;
    }
    return (double)(sample.done - self->older.done) * SECOND /
           (double)MAX(time - self->older.time, 1);
}

void progress_update(progress_t *self, const jm_progress_t *now)
{
    int64_t time = clock_steady();

    if (now->total == 0 || now->ended)
        return;
    if (!self->has_warned && now->state == JM_JOB_PENDING)
        console_say("job %" PRIu64 " is held: 'jm release %" PRIu64 "' lets it run", self->job,
                    self->job);
    else if (!self->has_warned && *now->warning)
        console_say("job %" PRIu64 " waits: %s", self->job, now->warning);
    self->has_warned = now->state == JM_JOB_PENDING || *now->warning;

    double rate = measure_rate(self, now, time);

    if (!self->has_bar || time < self->next_draw)
        return;
    self->next_draw = time + DRAW_INTERVAL;

    progress_line_t line =
        progress_format(now, rate, time - self->began, console_width(STDERR_FILENO));

    /* That of a running job says how far its files have come. */
    console_show_status(now->running && *now->warning ? now->warning : line.text);
}
