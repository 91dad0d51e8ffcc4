#include "worker/exec/provisions.h"

#include "common/fs.h"
#include "worker/exec/supply.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool manifest_load(manifest_t *manifest, guardian_t *guardian, fault_t *fault)
{
    ProtobufCBinaryData digest = guardian->job.spec->manifest;
    parcel_t blob = {0};

    if (digest.len != DIGEST_SIZE) {
        manifest_init_bare(manifest);
        return true;
    }
    memcpy(&blob.digest, digest.data, DIGEST_SIZE);

    int fd = supply_open(guardian, &blob, fault);
    char *path = mem_format("/proc/self/fd/%d", fd);
    bytes_t encoded = {0};
    bool loaded = fd >= 0 && fs_read_file(path, MANIFEST_LIMIT, &encoded, fault) &&
                  manifest_decode(manifest, encoded.at, encoded.count, fault);

    if (fd >= 0)
        close(fd);
    free(encoded.at);
    free(path);
    return loaded;
}

/* A job's results are final once it has succeeded, so its number is name enough for them. */
static parcel_t *parcels_name(arena_t *arena, const guarded_job_t *job, uint32_t task)
{
    const Pb__Assign *assign = job->assign;
    size_t count = task ? assign->n_upstream_each : assign->n_upstream;
    parcel_t *parcels = arena_alloc(arena, count * sizeof *parcels);

    for (size_t i = 0; i < count; i++) {
        uint32_t only = !task && i < assign->n_upstream_tasks ? assign->upstream_tasks[i] : task;
        uint64_t name[] = {(task ? assign->upstream_each : assign->upstream)[i], only,
                           task ? job->ids.id : 0};

        parcels[i] = (parcel_t){digest_of(name, sizeof name), name[0], only};
        memset(parcels[i].digest.bytes, 0, sizeof(uint64_t)); /* as no blob's digest begins */
    }
    return parcels;
}

static bool check_may_go_on(void *guardian)
{
    fault_t ignored;

    return supply_may_go_on(guardian, &ignored);
}

/* One that cannot be used leaves the cache, since the fault may be this worker's. */
static bool parcel_read(inherited_t *into, guardian_t *guardian, const parcel_t *parcel,
                        fault_t *fault)
{
    file_source_t source = {supply_open(guardian, parcel, fault), 0, check_may_go_on,
                            .context = guardian};

    if (source.fd < 0)
        return false;

    bool read = inherited_read(into, &source, parcel, fault);

    close(source.fd);
    if (!read && guardian->preparation.stopped)
        return supply_may_go_on(guardian, fault);
    if (!read) {
        char *path = supply_path(guardian, parcel);

        unlink(path);
        free(path);
    }
    return read;
}

static bool parcels_read(inherited_t *into, guardian_t *guardian, const parcel_t *parcels,
                         size_t count, fault_t *fault)
{
    supply_order(guardian, parcels, count);
    for (size_t i = 0; i < count; i++)
        if (!parcel_read(into, guardian, &parcels[i], fault))
            return false;
    return true;
}

bool provisions_load(provisions_t *self, guardian_t *guardian, fault_t *fault)
{
    const guarded_job_t *job = &guardian->job;

    return manifest_load(&self->manifest, guardian, fault) &&
           parcels_read(&self->shared, guardian, parcels_name(&self->shared.arena, job, 0),
                        job->assign->n_upstream, fault);
}

static void own_parcels_remove(provisions_t *self)
{
    while (self->own_parcels.count > 0) {
        char *path = self->own_parcels.at[--self->own_parcels.count];

        unlink(path);
        free(path);
    }
}

void provisions_free(provisions_t *self)
{
    own_parcels_remove(self);
    free(self->own_parcels.at);
    free(self->inherited.at);
    inherited_free(&self->former);
    inherited_free(&self->own);
    inherited_free(&self->shared);
    manifest_free(&self->manifest);
}

bool provisions_vary(const provisions_t *self, const guarded_job_t *job)
{
    return self->manifest.common.count < self->manifest.count || job->assign->n_upstream_each > 0;
}

static bool own_load(provisions_t *self, guardian_t *guardian, uint32_t task, fault_t *fault)
{
    size_t count = guardian->job.assign->n_upstream_each;

    own_parcels_remove(self);
    inherited_free(&self->former);
    self->former = self->own;
    self->own = (inherited_t){0};
    self->laid = false;

    const parcel_t *parcels = parcels_name(&self->own.arena, &guardian->job, task);

    for (size_t i = 0; i < count; i++)
        VECTOR_PUSH(self->own_parcels, supply_path(guardian, &parcels[i]));
    return parcels_read(&self->own, guardian, parcels, count, fault);
}

bool provisions_lay(provisions_t *self, guardian_t *guardian, const task_name_t *task,
                    layout_t *layout, fault_t *fault)
{
    if (guardian->job.assign->n_upstream_each > 0 &&
        !own_load(self, guardian, guardian->preparation.heir, fault))
        return false;
    if (!self->laid) {
        free(self->inherited.at);
        self->inherited = inherited_lay(&self->own, &self->shared, self->manifest.work);
        self->laid = true;
    }
    *layout = layout_make(&self->manifest, task, &self->inherited);
    return true;
}
