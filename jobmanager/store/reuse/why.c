/* Says which input of a task has changed, against the task with the same values in the latest job
 * of the same name. Nothing here decides whether a result is taken. */
#include "jobmanager/store/reuse/private.h"

#include <inttypes.h>
#include <stdlib.h>

#define NOTES_SCANNED 16384

static bool counterpart_find(store_t *store, uint64_t job, const stored_inputs_t *row,
                             stored_inputs_t *found)
{
    sqlite3_stmt *rows =
        rows_select(store, &INPUTS_TABLE, "WHERE id >> 32 = ? AND item = ? LIMIT 1",
                    VALUES(NUMBER(job), NUMBER(row->item)));
    bool has_row = row_next(store, &INPUTS_TABLE, rows, found);

    sqlite3_reset(rows);
    return has_row;
}

static const char *job_changes(known_job_t *job, const known_job_t *previous)
{
    if (job->compared_with != previous->self.id) {
        bytes_t words = {0};

        inputs_describe_changes(&previous->inputs, &job->inputs, &words);
        job->changes = arena_string(&job->arena, words.count ? (char *)words.at : "");
        job->compared_with = previous->self.id;
        free(words.at);
    }
    return job->changes;
}

const char *why_it_runs(store_t *store, known_job_t *job, known_job_t *previous,
                        const task_name_t *task, const stored_inputs_t *row, const inputs_t *own,
                        arena_t *arena)
{
    stored_inputs_t before;
    bytes_t words = {0};

    if (!previous || previous->obstacle)
        return "no earlier task had these inputs";

    uint64_t id = previous->self.id;

    if (!counterpart_find(store, id, row, &before))
        return arena_format(arena, "no task of job %" PRIu64 " had its %s", id,
                            job->spec->function ? "function and arguments" : "values");

    inputs_t theirs = inputs_of_task(
        arena, &(task_name_t){previous->spec, (uint32_t)before.id, task->item, task->item_size},
        &previous->manifest);

    bytes_format(&words, "%s", job_changes(job, previous));
    inputs_describe_changes(&theirs, own, &words);
    if (before.upstream != row->upstream)
        bytes_format(&words, "%sthe results that it waits for changed", words.count ? ", " : "");

    const char *why =
        words.count ? arena_format(arena, "since job %" PRIu64 ", %s", id, (char *)words.at)
        : row->repeat
            ? arena_format(arena, "job %" PRIu64 " has fewer results for these inputs", id)
            : arena_format(arena, "job %" PRIu64 " had these inputs, but has no result to take",
                           id);

    free(theirs.at);
    free(words.at);
    return why;
}

static bool note_extend(Pb__ReuseNote *note, const stored_inputs_t *row)
{
    uint32_t task = (uint32_t)row->id;
    int64_t next =
        note->from_job ? task_key(note->from_job, note->from_task + (task - note->first)) : 0;

    if (task != note->last + 1 || row->taken_from != next || strcmp(note->why, row->why) != 0)
        return false;
    note->last = task;
    return true;
}

void reuse_notes_read(store_t *store, const outgoing_t *outgoing, Pb__JobInfo *info, arena_t *arena)
{
    sqlite3_stmt *rows = rows_select(store, &INPUTS_TABLE, "WHERE id BETWEEN ? AND ?",
                                     VALUES(NUMBER(task_key(outgoing->job, outgoing->first)),
                                            NUMBER(task_key(outgoing->job, UINT32_MAX))));
    VECTOR(Pb__ReuseNote *) notes = {0};
    size_t scanned = 0, bytes = 0;

    for (stored_inputs_t row; row_next(store, &INPUTS_TABLE, rows, &row);) {
        if (++scanned > NOTES_SCANNED || bytes > PAGE_BYTES) {
            info->reuse_next = (uint32_t)row.id;
            break;
        }
        if (notes.count && note_extend(notes.at[notes.count - 1], &row))
            continue;

        Pb__ReuseNote *note = WIRE_NEW(arena, reuse_note);

        note->first = note->last = (uint32_t)row.id;
        note->from_job = (uint64_t)row.taken_from >> 32;
        note->from_task = (uint32_t)row.taken_from;
        note->why = arena_string(arena, row.why);
        bytes += strlen(row.why);
        VECTOR_PUSH(notes, note);
    }
    sqlite3_reset(rows);
    info->n_reuse_notes = notes.count;
    info->reuse_notes = arena_copy(arena, notes.at, notes.count * sizeof(Pb__ReuseNote *));
    free(notes.at);
}
