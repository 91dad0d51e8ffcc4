/* What most jobs never have: parents, messages and overrides; and what is learnt from them all. */
#include "common/task/task_inputs.h"
#include "jobmanager/store/tables.h"

#include <string.h>

static void setback_write(store_t *store, const record_t *record)
{
    sql_run(store, "DELETE FROM setbacks WHERE job = ? AND skipped = ? AND first BETWEEN ? AND ?",
            VALUES(NUMBER(record->tasks.job), NUMBER(record->tasks.skipped),
                   NUMBER(record->tasks.first), NUMBER(record->tasks.last)));
    if (record->kind == RECORD_UNSUCCESSFUL)
        row_write(store, &SETBACKS_TABLE, &record->tasks);
}

static void parents_write(store_t *store, const record_t *record)
{
    Pb__Parents parents = PB__PARENTS__INIT;

    parents.tasks = (uint32_t *)record->parents.tasks;
    parents.n_tasks = record->parents.count;
    row_write(store, &PARENTS_TABLE,
              &(stored_message_t){task_key(record->parents.job, record->parents.task),
                                  blob_encode(&store->scratch, &parents)});
}

static void checkpoint_write(store_t *store, const checkpoint_row_t *row)
{
    if (row->latest.attempt)
        row_write(store, &CHECKPOINTS_TABLE, row);
    else
        sql_run(store, "DELETE FROM checkpoints WHERE job = ? AND task = ?",
                VALUES(NUMBER(row->job), NUMBER(row->task)));
}

void extra_write(store_t *store, const record_t *record)
{
    const note_row_t *note = &record->note.row;

    switch (record->kind) {
    case RECORD_UNSUCCESSFUL:
    case RECORD_UNSUCCESSFUL_GONE:
        setback_write(store, record);
        break;
    case RECORD_PARENTS:
        parents_write(store, record);
        break;
    case RECORD_OVERRIDE:
        row_write(store, &OVERRIDES_TABLE, &record->override);
        break;
    case RECORD_MARK:
        row_write(store, &MARKS_TABLE, &record->mark);
        break;
    case RECORD_NOTE:
        row_write(store, &NOTES_TABLE,
                  &(stored_note_t){task_key(note->job, note->number), *note,
                                   blob_encode(&store->scratch, record->note.whole)});
        break;
    case RECORD_NOTE_GONE:
        sql_run(store, "DELETE FROM notes WHERE id = ?",
                VALUES(NUMBER(task_key(note->job, note->number))));
        break;
    case RECORD_HELD:
        row_write(store, &HELD_TABLE, &record->held);
        break;
    case RECORD_HELD_GONE:
        sql_run(store, "DELETE FROM held WHERE job = ? AND task = ? AND stream = ?",
                VALUES(NUMBER(record->held.job), NUMBER(record->held.task),
                       NUMBER(record->held.stream)));
        break;
    case RECORD_CHECKPOINT:
        checkpoint_write(store, &record->checkpoint);
        break;
    case RECORD_LOOKUP:
        lookup_run(store, record->lookup);
        break;
    case RECORD_INPUTS_GONE:
        inputs_remove(store, record->tasks.job, record->tasks.first, record->tasks.last);
        break;
    case RECORD_USAGE:
        row_write(store, &USAGE_TABLE, &record->usage);
        break;
    case RECORD_KIND:
        row_write(store, &KINDS_TABLE, &record->learnt);
        break;
    default:
        break;
    }
}

/* These two give NULL if the row is missing or bad. */
static Pb__Note *note_read(store_t *store, int64_t id, arena_t *arena)
{
    sqlite3_stmt *rows = rows_select(store, &NOTES_TABLE, "WHERE id = ?", VALUES(NUMBER(id)));
    stored_note_t row;
    Pb__Note *note = row_next(store, &NOTES_TABLE, rows, &row) && row.id == id
                         ? blob_decode(row.note, arena, &pb__note__descriptor)
                         : NULL;

    sqlite3_reset(rows);
    return note;
}

Pb__Parents *parents_read(store_t *store, int64_t id, arena_t *arena)
{
    sqlite3_stmt *rows = rows_select(store, &PARENTS_TABLE, "WHERE id = ?", VALUES(NUMBER(id)));
    stored_message_t row;
    Pb__Parents *parents = row_next(store, &PARENTS_TABLE, rows, &row) && row.id == id
                               ? blob_decode(row.message, arena, &pb__parents__descriptor)
                               : NULL;

    sqlite3_reset(rows);
    return parents;
}

void notes_read(store_t *store, outgoing_t *outgoing, Pb__Mail *mail, arena_t *arena)
{
    mail->notes = arena_copy(arena, mail->notes, mail->n_notes * sizeof(Pb__Note *));
    for (size_t i = 0; i < mail->n_notes; i++) {
        uint32_t number = mail->notes[i]->number;

        mail->notes[i] = note_read(store, task_key(outgoing->job, number), arena);
        if (!mail->notes[i])
            outgoing_is_damaged(store, outgoing, FILL_NOTES, number);
    }
}

static uint32_t task_inputs_read(store_t *store, outgoing_t *outgoing, uint32_t task,
                                 arena_t *arena)
{
    const Pb__Parents *parents = parents_read(store, task_key(outgoing->job, task), arena);
    size_t began = store->scratch.count;

    if (!parents)
        outgoing_is_damaged(store, outgoing, FILL_INPUTS, task);
    for (size_t i = 0; parents && i < parents->n_tasks; i++) {
        outcome_t parent;
        bool sound = outcome_read(store, outgoing->job, parents->tasks[i], &parent);

        if (sound && parent.reason == PB__REASON__SUCCEEDED) {
            task_inputs_add(&store->scratch, &parent, began);
            continue;
        }
        if (!sound)
            result_is_damaged(store, outgoing, parents->tasks[i]);
        VECTOR_PUSH(outgoing->lacking, (lacking_input_t){task, parents->tasks[i],
                                                         !sound || outcome_is_damage(&parent)});
    }
    return (uint32_t)(store->scratch.count - began);
}

Pb__Items *inputs_read(store_t *store, outgoing_t *outgoing, arena_t *arena)
{
    Pb__Items *inputs = WIRE_NEW(arena, items);

    inputs->n_sizes = outgoing->count;
    inputs->sizes = arena_alloc(arena, outgoing->count * sizeof(uint32_t));
    store->scratch.count = 0;
    for (uint32_t i = 0, task = outgoing->first; i < outgoing->count; i++, task++)
        inputs->sizes[i] = ranges_contain(&outgoing->wanted, task)
                               ? task_inputs_read(store, outgoing, task, arena)
                               : 0;
    inputs->data = (ProtobufCBinaryData){store->scratch.count, store->scratch.at};
    return inputs->data.len ? inputs : NULL;
}
