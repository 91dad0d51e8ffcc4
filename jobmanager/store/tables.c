/* Each table's columns. To add one, put its line last in its list, and give schema.c a step such as
 * "ALTER TABLE jobs ADD weight DEFAULT 0". The migration then renews that table's checksums. */
#include "jobmanager/store/tables.h"

#define COLUMNS(list) .columns = (list), .count = COUNT_OF(list)

typedef __typeof__(((record_t *)0)->tasks) setback_row_t;

static const column_t cluster[] = {
    COLUMN_NAMED("database", stored_cluster_t, state.database),
    COLUMN(stored_cluster_t, secret_key),
    COLUMN_NAMED("last_job", stored_cluster_t, state.last_job),
    COLUMN_NAMED("paused", stored_cluster_t, state.paused),
    COLUMN(stored_cluster_t, tables_sum),
    COLUMN_NAMED("epoch", stored_cluster_t, state.epoch),
};
const table_t CLUSTER_TABLE = {"cluster", TABLE_SHARED, COLUMNS(cluster), .key = "rowid"};

static const column_t users[] = {
    COLUMN(user_row_t, id),   COLUMN(user_row_t, name),   COLUMN(user_row_t, run_as),
    COLUMN(user_row_t, pool), COLUMN(user_row_t, origin),
};
const table_t USERS_TABLE = {"users", TABLE_SHARED, COLUMNS(users)};

static const column_t keys[] = {
    COLUMN(key_row_t, key),        COLUMN(key_row_t, user),          COLUMN(key_row_t, role),
    COLUMN(key_row_t, token),      COLUMN(key_row_t, revoked),       COLUMN(key_row_t, uses),
    COLUMN(key_row_t, expires_at), COLUMN(key_row_t, confirmed_in),  COLUMN(key_row_t, made_by),
    COLUMN(key_row_t, made_at),    COLUMN(key_row_t, used_at),       COLUMN(key_row_t, host),
    COLUMN(key_row_t, used_from),  COLUMN(key_row_t, revoked_alone),
};
const table_t KEYS_TABLE = {"keys", TABLE_SHARED, COLUMNS(keys)};

static const column_t workers[] = {
    COLUMN(worker_row_t, id),        COLUMN(worker_row_t, name),
    COLUMN(worker_row_t, host),      COLUMN(worker_row_t, key),
    COLUMN(worker_row_t, scope),     COLUMN(worker_row_t, incarnation),
    COLUMN(worker_row_t, slots),     COLUMN(worker_row_t, presence),
    COLUMN(worker_row_t, left_at),   COLUMN(worker_row_t, drained),
    COLUMN(worker_row_t, speed),     COLUMN(worker_row_t, gpu_speed),
    COLUMN(worker_row_t, node),      COLUMN(worker_row_t, failure),
    COLUMN(worker_row_t, failed_at), COLUMN(worker_row_t, failing),
    COLUMN(worker_row_t, forgotten),
};
const table_t WORKERS_TABLE = {"workers", TABLE_LOADED, COLUMNS(workers)};

static const column_t specs[] = {
    COLUMN(stored_submission_t, id),
    COLUMN(stored_submission_t, spec),
};
const table_t SPECS_TABLE = {"submissions", TABLE_ON_DEMAND, COLUMNS(specs), .job = "id",
                             .sum = "spec_sum"};

static const column_t submissions[] = {
    COLUMN(stored_submission_t, id),
    COLUMN_NAMED("key", stored_submission_t, terms.key),
    COLUMN_NAMED("owner", stored_submission_t, terms.owner),
    COLUMN_NAMED("submitted_at", stored_submission_t, terms.submitted_at),
    COLUMN_NAMED("has_items", stored_submission_t, terms.has_items),
    COLUMN(stored_submission_t, name),
    COLUMN(stored_submission_t, options),
};
const table_t SUBMISSIONS_TABLE = {"submissions", TABLE_LOADED, COLUMNS(submissions), .job = "id",
                                   .second_part = &SPECS_TABLE};

static const column_t jobs[] = {
    COLUMN(job_row_t, id),           COLUMN(job_row_t, rank),
    COLUMN(job_row_t, total),        COLUMN(job_row_t, cursor),
    COLUMN(job_row_t, succeeded),    COLUMN(job_row_t, failed),
    COLUMN(job_row_t, cancelled),    COLUMN(job_row_t, widest_item),
    COLUMN(job_row_t, held),         COLUMN(job_row_t, open),
    COLUMN(job_row_t, staged),       COLUMN(job_row_t, stop),
    COLUMN(job_row_t, started_at),   COLUMN(job_row_t, ended_at),
    COLUMN(job_row_t, delivered_at), COLUMN(job_row_t, last_request),
    COLUMN(job_row_t, skipped),      COLUMN(job_row_t, last_note),
    COLUMN(job_row_t, released),     COLUMN(job_row_t, cloned),
    COLUMN(job_row_t, owner),        COLUMN(job_row_t, extra_rows),
    COLUMN(job_row_t, kept),         COLUMN(job_row_t, cut_off),
    COLUMN(job_row_t, reopening),    COLUMN(job_row_t, reused),
    COLUMN(job_row_t, bytes),
};
const table_t JOBS_TABLE = {"jobs", TABLE_LOADED, COLUMNS(jobs), .job = "id"};

static const column_t spans[] = {
    COLUMN(span_row_t, job),
    COLUMN(span_row_t, last),
    COLUMN(span_row_t, first),
    COLUMN(span_row_t, state),
    COLUMN(span_row_t, attempt),
    COLUMN(span_row_t, worker),
    COLUMN(span_row_t, failures),
    COLUMN(span_row_t, losses),
    COLUMN(span_row_t, trial),
    COLUMN(span_row_t, tries),
    COLUMN(span_row_t, suspect),
    COLUMN(span_row_t, gpus),
    COLUMN(span_row_t, card_parts),
    COLUMN(span_row_t, extra),
    COLUMN_NAMED("twinned", span_row_t, speculated),
    COLUMN(span_row_t, raised_memory),
};
const table_t SPANS_TABLE = {"spans", TABLE_LOADED, COLUMNS(spans), .job = "job"};

static const column_t blames[] = {
    COLUMN(blame_row_t, job),  COLUMN(blame_row_t, worker),   COLUMN(blame_row_t, reason),
    COLUMN(blame_row_t, code), COLUMN(blame_row_t, unproven),
};
const table_t BLAMES_TABLE = {"blames", TABLE_LOADED, COLUMNS(blames)};

static const column_t setbacks[] = {
    COLUMN(setback_row_t, job),
    COLUMN(setback_row_t, skipped),
    COLUMN(setback_row_t, first),
    COLUMN(setback_row_t, last),
};
const table_t SETBACKS_TABLE = {"setbacks", TABLE_LOADED, COLUMNS(setbacks), .job = "job"};

static const column_t overrides[] = {
    COLUMN(override_row_t, job),         COLUMN(override_row_t, first),
    COLUMN(override_row_t, last),        COLUMN(override_row_t, timeout),
    COLUMN(override_row_t, has_retries), COLUMN(override_row_t, retries),
};
const table_t OVERRIDES_TABLE = {"overrides", TABLE_LOADED, COLUMNS(overrides), .job = "job"};

static const column_t marks[] = {
    COLUMN(mark_row_t, job),
    COLUMN(mark_row_t, reader),
    COLUMN(mark_row_t, who),
    COLUMN(mark_row_t, reached),
};
const table_t MARKS_TABLE = {"marks", TABLE_LOADED, COLUMNS(marks), .job = "job"};

static const column_t usage[] = {
    COLUMN(usage_row_t, user),     COLUMN(usage_row_t, tasks),    COLUMN(usage_row_t, slot_time),
    COLUMN(usage_row_t, cpu_time), COLUMN(usage_row_t, gpu_time), COLUMN(usage_row_t, recent),
    COLUMN(usage_row_t, at),
};
const table_t USAGE_TABLE = {"usage", TABLE_LOADED, COLUMNS(usage)};

static const column_t kinds[] = {
    COLUMN(kind_row_t, owner),
    COLUMN(kind_row_t, kind),
    COLUMN(kind_row_t, work),
    COLUMN(kind_row_t, load),
};
const table_t KINDS_TABLE = {"kinds", TABLE_LOADED, COLUMNS(kinds)};

static const column_t held[] = {
    COLUMN(held_row_t, job),
    COLUMN(held_row_t, task),
    COLUMN(held_row_t, stream),
    COLUMN(held_row_t, state),
    COLUMN(held_row_t, attempt),
    COLUMN(held_row_t, made_by),
    COLUMN(held_row_t, worker),
    COLUMN(held_row_t, size),
    COLUMN(held_row_t, digest),
    COLUMN(held_row_t, fingerprint),
    COLUMN_NAMED("other_streams", held_row_t, others),
    COLUMN(held_row_t, losses),
    COLUMN(held_row_t, depended_on),
    COLUMN(held_row_t, unwanted),
    COLUMN(held_row_t, shown),
};
const table_t HELD_TABLE = {"held", TABLE_LOADED, COLUMNS(held), .job = "job"};

static const column_t checkpoints[] = {
    COLUMN(checkpoint_row_t, job),
    COLUMN(checkpoint_row_t, task),
    COLUMN_NAMED("attempt", checkpoint_row_t, latest.attempt),
    COLUMN_NAMED("stream", checkpoint_row_t, latest.stream),
    COLUMN_NAMED("size", checkpoint_row_t, latest.size),
    COLUMN_NAMED("earlier_attempt", checkpoint_row_t, earlier.attempt),
    COLUMN_NAMED("earlier_stream", checkpoint_row_t, earlier.stream),
    COLUMN_NAMED("earlier_size", checkpoint_row_t, earlier.size),
    COLUMN(checkpoint_row_t, saved_at),
};
const table_t CHECKPOINTS_TABLE = {"checkpoints", TABLE_LOADED, COLUMNS(checkpoints)};

static const column_t parents[] = {
    COLUMN(stored_message_t, id),
    COLUMN_NAMED("tasks", stored_message_t, message),
};
const table_t PARENTS_TABLE = {"parents", TABLE_LOADED, COLUMNS(parents), .job = "id >> 32"};

static const column_t notes[] = {
    COLUMN(stored_note_t, id),
    COLUMN_NAMED("to_task", stored_note_t, row.to_task),
    COLUMN_NAMED("size", stored_note_t, row.size),
    COLUMN_NAMED("own", stored_note_t, row.own),
    COLUMN(stored_note_t, note),
};
const table_t NOTES_TABLE = {"notes", TABLE_LOADED, COLUMNS(notes), .job = "id >> 32"};

static const column_t causes[] = {
    COLUMN(stored_cause_t, job),     COLUMN(stored_cause_t, reason), COLUMN(stored_cause_t, code),
    COLUMN(stored_cause_t, pattern), COLUMN(stored_cause_t, count),  COLUMN(stored_cause_t, task),
};
const table_t CAUSES_TABLE = {"causes", TABLE_ON_DEMAND, COLUMNS(causes)};

static const column_t destroyed[] = {
    COLUMN(stored_destroyed_t, job),
};
const table_t DESTROYED_TABLE = {"destroyed", TABLE_ON_DEMAND, COLUMNS(destroyed)};

static const column_t items[] = {
    COLUMN(stored_message_t, id),
    COLUMN_NAMED("items", stored_message_t, message),
};
const table_t ITEMS_TABLE = {"items", TABLE_ON_DEMAND, COLUMNS(items), .job = "id >> 32"};

static const column_t tasks[] = {
    COLUMN(stored_outcome_t, id),
    COLUMN_NAMED("attempt", stored_outcome_t, outcome.attempt),
    COLUMN_NAMED("reason", stored_outcome_t, outcome.reason),
    COLUMN_NAMED("code", stored_outcome_t, outcome.code),
    COLUMN_NAMED("worker", stored_outcome_t, outcome.worker),
    COLUMN_NAMED("ended_at", stored_outcome_t, outcome.ended),
    COLUMN_NAMED("duration", stored_outcome_t, outcome.duration),
    COLUMN_NAMED("stdout", stored_outcome_t, outcome.streams[PB__STREAM__STDOUT]),
    COLUMN_NAMED("stderr", stored_outcome_t, outcome.streams[PB__STREAM__STDERR]),
    COLUMN_NAMED("value", stored_outcome_t, outcome.streams[PB__STREAM__VALUE]),
    COLUMN_NAMED("files", stored_outcome_t, outcome.streams[PB__STREAM__FILES]),
    COLUMN_NAMED("note", stored_outcome_t, outcome.streams[PB__STREAM__NOTE]),
    COLUMN_NAMED("cpu_time", stored_outcome_t, outcome.cpu_time),
    COLUMN_NAMED("peak_memory", stored_outcome_t, outcome.peak_memory),
    COLUMN_NAMED("raised_memory", stored_outcome_t, outcome.raised_memory),
};
const table_t TASKS_TABLE = {"tasks", TABLE_ON_DEMAND, COLUMNS(tasks), .job = "id >> 32"};

static const column_t attempts[] = {
    COLUMN(stored_outcome_t, id),
    COLUMN_NAMED("attempt", stored_outcome_t, outcome.attempt),
    COLUMN_NAMED("reason", stored_outcome_t, outcome.reason),
    COLUMN_NAMED("code", stored_outcome_t, outcome.code),
    COLUMN_NAMED("worker", stored_outcome_t, outcome.worker),
    COLUMN_NAMED("ended_at", stored_outcome_t, outcome.ended),
    COLUMN_NAMED("duration", stored_outcome_t, outcome.duration),
    COLUMN_NAMED("note", stored_outcome_t, outcome.streams[PB__STREAM__NOTE]),
    COLUMN_NAMED("raised_memory", stored_outcome_t, outcome.raised_memory),
};
const table_t ATTEMPTS_TABLE = {"attempts", TABLE_ON_DEMAND, COLUMNS(attempts)};

static const column_t outputs[] = {
    COLUMN(stored_output_t, id),
    COLUMN(stored_output_t, attempt),
    COLUMN(stored_output_t, dropped),
    COLUMN_NAMED("stdout", stored_output_t, streams[PB__STREAM__STDOUT]),
    COLUMN_NAMED("stderr", stored_output_t, streams[PB__STREAM__STDERR]),
};
const table_t OUTPUTS_TABLE = {"outputs", TABLE_ON_DEMAND, COLUMNS(outputs)};

static const column_t inputs[] = {
    COLUMN(stored_inputs_t, id),         COLUMN(stored_inputs_t, key),
    COLUMN(stored_inputs_t, item),       COLUMN(stored_inputs_t, base),
    COLUMN(stored_inputs_t, repeat),     COLUMN(stored_inputs_t, upstream),
    COLUMN(stored_inputs_t, taken_from), COLUMN(stored_inputs_t, why),
};
const table_t INPUTS_TABLE = {"inputs", TABLE_ON_DEMAND, COLUMNS(inputs)};

/* The order goes into the checksum of their definitions, so a new one goes last. */
const table_t *const TABLES[] = {
    &CLUSTER_TABLE, &USERS_TABLE,     &KEYS_TABLE,        &WORKERS_TABLE,  &SUBMISSIONS_TABLE,
    &JOBS_TABLE,    &SPANS_TABLE,     &BLAMES_TABLE,      &SETBACKS_TABLE, &OVERRIDES_TABLE,
    &MARKS_TABLE,   &USAGE_TABLE,     &KINDS_TABLE,       &PARENTS_TABLE,  &NOTES_TABLE,
    &CAUSES_TABLE,  &DESTROYED_TABLE, &ITEMS_TABLE,       &TASKS_TABLE,    &ATTEMPTS_TABLE,
    &HELD_TABLE,    &OUTPUTS_TABLE,   &CHECKPOINTS_TABLE, &INPUTS_TABLE,   NULL,
};
