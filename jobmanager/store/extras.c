/* What most jobs never have: parents, messages and overrides; and what is learnt from them all. */
#include "common/task/task_inputs.h"
#include "jobmanager/store/sql.h"

#include <endian.h>
#include <string.h>

static void setback_write(store_t *store, const record_t *record)
{
    value_t run[] = {NUMBER(record->tasks.job), NUMBER(record->tasks.skipped),
                     NUMBER(record->tasks.first), NUMBER(record->tasks.last)};

    sql_run(store, "DELETE FROM setbacks WHERE job = ? AND skipped = ? AND first BETWEEN ? AND ?",
            run, COUNT_OF(run));
    if (record->kind == RECORD_SETBACK)
        sql_put(store, "REPLACE INTO setbacks VALUES (?, ?, ?, ?, ?)", run, COUNT_OF(run));
}

static void parents_write(store_t *store, const record_t *record)
{
    Pb__Parents parents = PB__PARENTS__INIT;

    parents.tasks = (uint32_t *)record->parents.tasks;
    parents.n_tasks = record->parents.count;
    sql_put(store, "REPLACE INTO parents VALUES (?, ?, ?)",
            VALUES(NUMBER(task_key(record->parents.job, record->parents.task)),
                   value_encoded(&store->scratch, &parents)));
}

void extra_write(store_t *store, const record_t *record)
{
    const override_row_t *own = &record->override;
    const note_row_t *note = &record->note.row;
    const usage_row_t *usage = &record->usage;

    switch (record->kind) {
    case RECORD_SETBACK:
    case RECORD_SETBACKS_GONE:
        setback_write(store, record);
        break;
    case RECORD_PARENTS:
        parents_write(store, record);
        break;
    case RECORD_OVERRIDE:
        sql_put(store, "REPLACE INTO overrides VALUES (?, ?, ?, ?, ?, ?, ?)",
                VALUES(NUMBER(own->job), NUMBER(own->first), NUMBER(own->last),
                       NUMBER(own->timeout), NUMBER(own->has_retries), NUMBER(own->retries)));
        break;
    case RECORD_MARK:
        sql_put(store, "REPLACE INTO marks VALUES (?, ?, ?, ?, ?)",
                VALUES(NUMBER(record->mark.job), NUMBER(record->mark.reader),
                       NUMBER(record->mark.who), NUMBER(record->mark.reached)));
        break;
    case RECORD_NOTE:
        sql_put(store, "REPLACE INTO notes VALUES (?, ?, ?, ?, ?, ?)",
                VALUES(NUMBER(task_key(note->job, note->number)), NUMBER(note->to_task),
                       NUMBER(note->size), NUMBER(note->own),
                       value_encoded(&store->scratch, record->note.whole)));
        break;
    case RECORD_NOTE_GONE:
        sql_run(store, "DELETE FROM notes WHERE id = ?",
                VALUES(NUMBER(task_key(note->job, note->number))));
        break;
    case RECORD_USAGE:
        sql_put(store, "REPLACE INTO usage VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                VALUES(NUMBER(usage->user), NUMBER(usage->tasks), NUMBER(usage->slot_time),
                       NUMBER(usage->cpu_time), NUMBER(usage->gpu_time), REAL(usage->recent),
                       NUMBER(usage->at)));
        break;
    case RECORD_KIND:
        sql_put(store, "REPLACE INTO kinds VALUES (?, ?, ?, ?, ?)",
                VALUES(NUMBER(record->learnt.owner), NUMBER(record->learnt.kind),
                       REAL(record->learnt.work), REAL(record->learnt.load)));
        break;
    default:
        break;
    }
}

/* The message in column `at` of the row with that id; NULL if the row is missing or bad. */
static void *row_message(store_t *store, const char *query, int64_t id, int at, arena_t *arena,
                         const ProtobufCMessageDescriptor *type)
{
    sqlite3_stmt *row = sql_query(store, query, VALUES(NUMBER(id)));
    value_t values[COLUMNS_LIMIT];
    void *message = sql_sound_row(store, row, values) && values[0].number == id
                        ? value_message(&values[at], arena, type)
                        : NULL;

    sqlite3_reset(row);
    return message;
}

void notes_read(store_t *store, outgoing_t *outgoing, Pb__Mail *mail, arena_t *arena)
{
    mail->notes = arena_copy(arena, mail->notes, mail->n_notes * sizeof(Pb__Note *));
    for (size_t i = 0; i < mail->n_notes; i++) {
        uint32_t number = mail->notes[i]->number;

        mail->notes[i] =
            row_message(store, "SELECT * FROM notes WHERE id = ?", task_key(outgoing->job, number),
                        4, arena, &pb__note__descriptor);
        if (!mail->notes[i])
            outgoing_is_damaged(store, outgoing, FILL_NOTES, number);
    }
}

/* Each task's inputs, and all of an Assign's, have to stay within a page. */
static void input_add(bytes_t *inputs, const outcome_t *parent, size_t task_began)
{
    stream_t value = parent->streams[PB__STREAM__VALUE];
    bool here = (value.data || !value.size) && inputs->count + value.size <= PAGE_BYTES &&
                inputs->count - task_began + value.size <=
                    ITEM_LIMIT - UPSTREAM_LIMIT * sizeof(task_input_t);
    task_input_t head = {
        htole32(parent->task |
                (parent->streams[PB__STREAM__FILES].size ? TASK_INPUT_HAS_FILES : 0)),
        htole32(here ? (uint32_t)value.size : TASK_INPUT_ELSEWHERE)};

    bytes_append(inputs, &head, sizeof head);
    bytes_append(inputs, value.data, here ? value.size : 0);
}

static uint32_t task_inputs_add(store_t *store, outgoing_t *outgoing, uint32_t task, arena_t *arena)
{
    const Pb__Parents *parents =
        row_message(store, "SELECT * FROM parents WHERE id = ?", task_key(outgoing->job, task), 1,
                    arena, &pb__parents__descriptor);
    size_t began = store->scratch.count;

    if (!parents)
        outgoing_is_damaged(store, outgoing, FILL_INPUTS, task);
    for (size_t i = 0; parents && i < parents->n_tasks; i++) {
        outcome_t parent;
        bool sound = outcome_read(store, outgoing->job, parents->tasks[i], &parent);

        if (sound && parent.reason == PB__REASON__SUCCEEDED) {
            input_add(&store->scratch, &parent, began);
            continue;
        }
        if (!sound)
            result_is_damaged(store, outgoing, parents->tasks[i]);
        VECTOR_PUSH(outgoing->lacking, (lacking_input_t){task, parents->tasks[i]});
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
                               ? task_inputs_add(store, outgoing, task, arena)
                               : 0;
    inputs->data = (ProtobufCBinaryData){store->scratch.count, store->scratch.at};
    return inputs->data.len ? inputs : NULL;
}
