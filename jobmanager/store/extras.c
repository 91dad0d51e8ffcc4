/* What most jobs never have: parents, messages and overrides; and what is learnt from them all. */
#include "common/task_inputs.h"
#include "jobmanager/store/sql.h"

#include <endian.h>
#include <string.h>

static void setback_write(store_t *store, const record_t *record)
{
    value_t run[] = {NUMBER(record->tasks.job), NUMBER(record->tasks.skipped),
                     NUMBER(record->tasks.first), NUMBER(record->tasks.last)};

    sql_run(store, "DELETE FROM setbacks WHERE job = ? AND skipped = ? AND first BETWEEN ? AND ?",
            run, COUNT_OF(run));
    sql_run(store, "INSERT INTO setbacks VALUES (?, ?, ?, ?)", run, COUNT_OF(run));
}

static void parents_write(store_t *store, const record_t *record)
{
    Pb__Parents parents = PB__PARENTS__INIT;

    parents.tasks = (uint32_t *)record->parents.tasks;
    parents.n_tasks = record->parents.count;
    sql_run(store, "INSERT INTO parents VALUES (?, ?)",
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
        setback_write(store, record);
        break;
    case RECORD_PARENTS:
        parents_write(store, record);
        break;
    case RECORD_OVERRIDE:
        sql_run(store, "INSERT INTO overrides VALUES (?, ?, ?, ?, ?, ?)",
                VALUES(NUMBER(own->job), NUMBER(own->first), NUMBER(own->last),
                       NUMBER(own->timeout), NUMBER(own->has_retries), NUMBER(own->retries)));
        break;
    case RECORD_MARK:
        sql_run(store, "REPLACE INTO marks VALUES (?, ?, ?, ?)",
                VALUES(NUMBER(record->mark.job), NUMBER(record->mark.reader),
                       NUMBER(record->mark.who), NUMBER(record->mark.reached)));
        break;
    case RECORD_NOTE:
        sql_run(store, "INSERT INTO notes VALUES (?, ?, ?, ?, ?)",
                VALUES(NUMBER(task_key(note->job, note->number)), NUMBER(note->to_task),
                       NUMBER(note->size), NUMBER(note->own),
                       value_encoded(&store->scratch, record->note.whole)));
        break;
    case RECORD_NOTE_GONE:
        sql_run(store, "DELETE FROM notes WHERE id = ?",
                VALUES(NUMBER(task_key(note->job, note->number))));
        break;
    case RECORD_USAGE:
        sql_run(store, "REPLACE INTO usage VALUES (?, ?, ?, ?, ?, ?, ?)",
                VALUES(NUMBER(usage->user), NUMBER(usage->tasks), NUMBER(usage->slot_time),
                       NUMBER(usage->cpu_time), NUMBER(usage->gpu_time), REAL(usage->recent),
                       NUMBER(usage->at)));
        break;
    case RECORD_KIND:
        sql_run(store, "REPLACE INTO kinds VALUES (?, ?, ?, ?)",
                VALUES(NUMBER(record->learnt.owner), NUMBER(record->learnt.kind),
                       REAL(record->learnt.work), REAL(record->learnt.load)));
        break;
    default:
        break;
    }
}

void notes_read(store_t *store, uint64_t job, Pb__Mail *mail, arena_t *arena)
{
    mail->notes = arena_copy(arena, mail->notes, mail->n_notes * sizeof(Pb__Note *));
    for (size_t i = 0; i < mail->n_notes; i++) {
        sqlite3_stmt *row = sql_query(store, "SELECT note FROM notes WHERE id = ?",
                                      VALUES(NUMBER(task_key(job, mail->notes[i]->number))));

        while (sql_row(store, row))
            mail->notes[i] =
                column_message(store, row, 0, arena, &pb__note__descriptor) ?: mail->notes[i];
    }
}

/* Each task's inputs, and all of an Assign's, have to stay within a page. */
static void input_add(store_t *store, uint64_t job, uint32_t parent, size_t task_began)
{
    bytes_t *inputs = &store->scratch;
    sqlite3_stmt *row = sql_query(store, "SELECT value, files IS NOT NULL FROM tasks WHERE id = ?",
                                  VALUES(NUMBER(task_key(job, parent))));

    while (sql_row(store, row)) {
        bool stored = sqlite3_column_type(row, 0) == SQLITE_INTEGER;
        const void *value = stored ? NULL : sqlite3_column_blob(row, 0);
        size_t size = stored ? 0 : (size_t)sqlite3_column_bytes(row, 0);
        bool here =
            !stored && inputs->count + size <= PAGE_BYTES &&
            inputs->count - task_began + size <= ITEM_LIMIT - UPSTREAM_LIMIT * sizeof(task_input_t);
        task_input_t head = {
            htole32(parent | (sqlite3_column_int(row, 1) ? TASK_INPUT_HAS_FILES : 0)),
            htole32(here ? (uint32_t)size : TASK_INPUT_ELSEWHERE)};

        bytes_append(inputs, &head, sizeof head);
        bytes_append(inputs, value, here ? size : 0);
    }
}

Pb__Items *inputs_read(store_t *store, const letter_t *letter, arena_t *arena)
{
    sqlite3_stmt *row =
        sql_query(store, "SELECT id, tasks FROM parents WHERE id BETWEEN ? AND ?",
                  VALUES(NUMBER(task_key(letter->job, letter->first)),
                         NUMBER(task_key(letter->job, letter->first + letter->count - 1))));
    Pb__Items *inputs = WIRE_NEW(arena, items);

    inputs->n_sizes = letter->count;
    inputs->sizes = memset(arena_alloc(arena, letter->count * sizeof(uint32_t)), 0,
                           letter->count * sizeof(uint32_t));
    store->scratch.count = 0;
    while (sql_row(store, row)) {
        const Pb__Parents *parents = column_message(store, row, 1, arena, &pb__parents__descriptor);
        size_t began = store->scratch.count;

        for (size_t i = 0; parents && i < parents->n_tasks; i++)
            input_add(store, letter->job, parents->tasks[i], began);
        inputs->sizes[(uint32_t)sqlite3_column_int64(row, 0) - letter->first] =
            (uint32_t)(store->scratch.count - began);
    }
    inputs->data = (ProtobufCBinaryData){store->scratch.count, store->scratch.at};
    return inputs->data.len ? inputs : NULL;
}
