#include "common/task/cache_entry.h"

#include <string.h>

static digest_t name_make(const uint64_t *numbers, size_t count)
{
    digest_t name = digest_of(numbers, count * sizeof *numbers);

    memset(name.bytes, 0, sizeof(uint64_t)); /* as no blob's digest begins */
    return name;
}

cache_entry_t cache_entry_for_results(uint64_t job, uint32_t task, uint64_t variant)
{
    uint64_t numbers[] = {job, task, variant};

    return (cache_entry_t){name_make(numbers, COUNT_OF(numbers)), .job = job, .task = task};
}

cache_entry_t cache_entry_for_stream(uint64_t job, uint32_t task, uint32_t attempt,
                                     Pb__Stream stream)
{
    uint64_t numbers[] = {job, task, attempt, stream};

    return (cache_entry_t){name_make(numbers, COUNT_OF(numbers)), job, task, attempt, stream};
}

cache_entry_t cache_entry_for_file(const Pb__FileRef *file)
{
    cache_entry_t blob = {0};

    if (file->digest.len != DIGEST_SIZE)
        return cache_entry_for_stream(file->job, file->task, file->attempt, file->stream);
    memcpy(blob.digest.bytes, file->digest.data, DIGEST_SIZE);
    return blob;
}

Pb__FileRef cache_entry_file(const cache_entry_t *self, uint64_t job)
{
    Pb__FileRef file = PB__FILE_REF__INIT;

    file.job = self->job ?: job;
    file.task = (uint32_t)self->task;
    file.attempt = self->attempt;
    file.stream = self->stream;
    if (!self->job)
        file.digest = (ProtobufCBinaryData){DIGEST_SIZE, (uint8_t *)self->digest.bytes};
    return file;
}
