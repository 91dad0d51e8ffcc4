#include "jobmanager/core/tasks/workers/worker_log.h"
#include "jobmanager/core/state/outbox.h"

#include <string.h>

#define LOG_LIMIT (16 * KIB)

static void line_add(bytes_t *log, const char *line)
{
    bytes_format(log, "%.*s\n", (int)MIN(strcspn(line, "\n"), NOTE_LIMIT), line);
    if (log->count <= LOG_LIMIT)
        return;

    const char *kept = strchr((char *)log->at + log->count - LOG_LIMIT, '\n') + 1;

    log->count = strlen(kept);
    memmove(log->at, kept, log->count + 1);
}

/* Each session begins with all that the worker has, of which some may have been heard. */
void worker_log_hear(worker_t *worker, const Pb__Report *report)
{
    uint64_t unheard = report->log_total - MIN(report->log_total, worker->log_heard);

    for (size_t i = report->n_log - MIN(report->n_log, unheard); i < report->n_log; i++)
        line_add(&worker->log, report->log[i]);
    worker->log_heard = MAX(worker->log_heard, report->log_total);
}

void worker_row_note_failure(core_t *core, worker_row_t *row, const Pb__Failure *failure)
{
    int64_t at = core->now.wall - (int64_t)MIN(failure->age, DURATION_LIMIT);

    if (failure->age && at <= row->failed_at)
        return;
    row->failure = arena_format(outbox_arena(core), "%.*s", (int)NOTE_LIMIT, failure->text);
    row->failed_at = at;
}
