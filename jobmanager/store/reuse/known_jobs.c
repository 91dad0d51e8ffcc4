/* Reads what a job's tasks have in common, and keeps it for the job's next lookups: those of a job
 * that waits task by task are many and small. */
#include "jobmanager/store/reuse/private.h"

#include <stdlib.h>

static maker_t submission_read(store_t *store, uint64_t id, known_job_t *whole)
{
    sqlite3_stmt *rows = rows_select(store, &SUBMISSIONS_TABLE, "WHERE id = ?", VALUES(NUMBER(id)));
    stored_submission_t row = {0};
    bool sound = row_next(store, &SUBMISSIONS_TABLE, rows, &row) && row.id == id;

    if (sound && whole) {
        whole->has_items = row.terms.has_items;
        whole->options = blob_decode(row.options, &whole->arena, &pb__job_options__descriptor);
    }
    sqlite3_reset(rows);
    return (maker_t){id, {row.terms.owner, row.terms.key}, sound};
}

maker_t maker_read(store_t *store, uint64_t id)
{
    return submission_read(store, id, NULL);
}

static bool manifest_load(store_t *store, known_job_t *job)
{
    ProtobufCBinaryData name = job->spec->manifest;
    bytes_t bytes = {0};
    fault_t ignored;

    if (name.len == 0) {
        manifest_init_bare(&job->manifest);
        return true;
    }

    bool loaded = name.len == DIGEST_SIZE && store->files &&
                  store->files->blob_read(&job->self.folder, (const digest_t *)name.data,
                                          MANIFEST_LIMIT, &bytes) &&
                  manifest_decode(&job->manifest, bytes.at, bytes.count, &ignored);

    free(bytes.at);
    return loaded;
}

static const char *job_load(store_t *store, uint64_t id, known_job_t *job)
{
    job->self = submission_read(store, id, job);
    if (!job->options || !(job->spec = spec_read(store, &(outgoing_t){.job = id}, &job->arena)))
        return "its job is damaged in the manager's database";
    if (!job->spec->reuse || !job->spec->shipped || job->spec->live)
        return "its job does not reuse results";
    if (!manifest_load(store, job))
        return "the manager cannot read its list of attached files";
    job->inputs = inputs_of_job(&job->arena, job->spec, job->options, &job->manifest);
    job->digest = inputs_digest(&job->inputs);
    return NULL;
}

static void known_job_free(known_job_t *job)
{
    if (!job)
        return;
    manifest_free(&job->manifest);
    free(job->inputs.at);
    arena_clear(&job->arena);
    free(job);
}

known_job_t *known_job_get(store_t *store, uint64_t id)
{
    int64_t stamp = sql_number(
        store, "SELECT checksum(sum, spec_sum) FROM submissions WHERE id = ?", VALUES(NUMBER(id)));
    known_job_t **known = store->known_jobs;
    size_t place = 0;

    while (place < KNOWN_JOBS - 1 && known[place] && known[place]->self.id != id)
        place++;

    known_job_t *job = known[place];

    if (!job || job->self.id != id || job->stamp != stamp || job->obstacle) {
        known_job_free(job);
        job = mem_zeroed(sizeof *job);
        job->stamp = stamp;
        job->obstacle = job_load(store, id, job);
    }
    for (; place > 0; place--)
        known[place] = known[place - 1];
    return known[0] = job;
}

void known_jobs_free(store_t *store)
{
    for (size_t i = 0; i < KNOWN_JOBS; i++) {
        known_job_free(store->known_jobs[i]);
        store->known_jobs[i] = NULL;
    }
}
