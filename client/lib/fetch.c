/* Reads each task's FILES stream, as proto/files.proto describes it, and lands what is in it. */
#include "client/lib/bulk.h"
#include "client/lib/cluster.h"
#include "client/lib/landing.h"
#include "client/lib/snapshot.h"
#include "common/fs.h"
#include "common/results_stream.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct jm_fetcher {
    jm_t *jm;
    jm_job_t job;
    char *folder;
    bool of_functions;
    manifest_t manifest;
    target_t target;
    landing_t *landing; /* from the first file on */
};

typedef struct {
    jm_fetcher_t *fetcher;
    const jm_task_t *task;
    download_t *download; /* NULL if all of it is at hand */
    jm_bytes_t at_hand;
    uint64_t left;
} stream_reader_t;

static bool refuse_malformed(const stream_reader_t *self)
{
    return error_set(FAULT_MANAGER, "the result files of task %u are malformed", self->task->task);
}

/* At least one byte, and at most `wanted`. */
static bool stream_next(stream_reader_t *self, uint64_t wanted, jm_bytes_t *bytes)
{
    if (self->at_hand.size == 0 && self->download &&
        !download_next(self->download, DEADLINE_PLAIN, &self->at_hand))
        return false;
    if (self->at_hand.size == 0)
        return refuse_malformed(self);
    *bytes = (jm_bytes_t){self->at_hand.data, MIN(wanted, self->at_hand.size)};
    self->at_hand.data = (const char *)bytes->data + bytes->size;
    self->at_hand.size -= bytes->size;
    self->left -= bytes->size;
    return true;
}

static bool stream_read(stream_reader_t *self, void *buffer, size_t size)
{
    for (jm_bytes_t bytes; size > 0; size -= bytes.size) {
        if (!stream_next(self, size, &bytes))
            return false;
        buffer = mempcpy(buffer, bytes.data, bytes.size);
    }
    return true;
}

static const Pb__FileEntry *entry_read(stream_reader_t *self, arena_t *arena)
{
    uint8_t encoded[RESULT_ENTRY_LIMIT];
    uint32_t length;

    if (!stream_read(self, &length, sizeof length))
        return NULL;
    length = le32toh(length);
    if (length > sizeof encoded ? !refuse_malformed(self) : !stream_read(self, encoded, length))
        return NULL;

    const Pb__FileEntry *entry = result_entry_decode(arena, encoded, length, self->left);

    if (!entry)
        refuse_malformed(self);
    return entry;
}

static bool refuse_unwritten(const stream_reader_t *self, const Pb__FileEntry *entry)
{
    return error_set(FAULT_FAILED, "cannot write '%s', from task %u, in '%s': %m",
                     basename(entry->path), self->task->task, self->fetcher->folder);
}

static bool bytes_write(stream_reader_t *self, const Pb__FileEntry *entry, digester_t *checker)
{
    int fd = target_draft_file(&self->fetcher->target, entry->mode);
    jm_bytes_t bytes = {0};
    bool going = true;

    if (fd < 0)
        return refuse_unwritten(self, entry);
    for (uint64_t left = entry->size; going && left > 0; left -= bytes.size) {
        going = stream_next(self, left, &bytes) &&
                (fs_write_all(fd, bytes.data, bytes.size) || refuse_unwritten(self, entry));
        if (going)
            digester_add(checker, bytes.data, bytes.size);
    }
    return (close(fd) == 0 || refuse_unwritten(self, entry)) && going;
}

static bool file_draft(stream_reader_t *self, const Pb__FileEntry *entry, digest_t *digest)
{
    digester_t *checker = digester_new_checking();
    bool read = bytes_write(self, entry, checker) && stream_read(self, digest, sizeof *digest);
    bool sound = digester_confirms(&checker, digest->bytes);

    return read && (sound ||
                    error_set(FAULT_MANAGER, "the manager's copy of '%s', from task %u, is damaged",
                              entry->path, self->task->task));
}

static bool entry_land(stream_reader_t *self, const Pb__FileEntry *entry)
{
    content_t content = {entry->kind, entry->size, digest_of(entry->target, strlen(entry->target))};

    if (entry->kind == PB__FILE_ENTRY__KIND__REMOVED)
        return true;
    if (entry->kind == PB__FILE_ENTRY__KIND__FILE && !file_draft(self, entry, &content.digest))
        return false;
    if (entry->kind == PB__FILE_ENTRY__KIND__LINK &&
        !target_draft_link(&self->fetcher->target, entry->target))
        return refuse_unwritten(self, entry);
    return landing_add(self->fetcher->landing, self->task, entry, &content);
}

static bool fetcher_begin(jm_fetcher_t *self)
{
    items_t job = {0};
    bool read = items_open(&job, self->jm, self->job) && snapshot_read(&job, &self->manifest);

    self->of_functions = read && job.info->spec->function;
    items_close(&job);
    if (read && fs_make_folders(self->folder, 0777, error_fault()) &&
        (target_open(&self->target, self->folder) ||
         error_set(FAULT_INPUT, "cannot use the folder '%s': %m", self->folder)))
        self->landing =
            landing_new(self->jm, self->job, &self->manifest, &self->target, self->folder);
    else
        manifest_free(&self->manifest);
    return self->landing;
}

jm_fetcher_t *jm_fetcher_new(jm_t *jm, jm_job_t job, const char *folder)
{
    jm_fetcher_t *self = mem_zeroed(sizeof *self);

    *self = (jm_fetcher_t){jm, job, mem_string(folder), .target.fd = -1};
    return self;
}

jm_status_t jm_fetcher_add(jm_fetcher_t *fetcher, const jm_task_t *task)
{
    jm_bytes_t whole = task->streams[JM_FILES];

    /* A worker that could not keep all of the stream has sent only its start. */
    if (whole.size == 0 || task->reason == JM_HOST_FAULT || task->reason == JM_OUTPUT_LIMIT)
        return JM_OK;

    Pb__FileRef file = bulk_stream_ref(fetcher->job, task, JM_FILES);
    stream_reader_t reader = {fetcher, task, .left = whole.size};
    bool going = fetcher->landing || fetcher_begin(fetcher);

    /* So may a runner that was ended. */
    if (going && fetcher->of_functions && task->state != JM_TASK_SUCCEEDED &&
        task->reason != JM_RAISED)
        return JM_OK;
    if (whole.data)
        reader.at_hand = whole;
    else
        going = going && (reader.download = download_open(fetcher->jm, &file, 0, whole.size));
    while (going && reader.left > 0) {
        arena_t arena = {0};
        const Pb__FileEntry *entry = entry_read(&reader, &arena);

        going = entry && entry_land(&reader, entry);
        arena_clear(&arena);
    }
    download_close(&reader.download);
    return error_status(going);
}

jm_status_t jm_fetcher_finish(jm_fetcher_t *fetcher, jm_fetched_t *fetched)
{
    jm_fetched_t counts = {0};
    bool finished = !fetcher->landing || landing_finish(&fetcher->landing, &counts);

    if (fetched)
        *fetched = counts;
    target_close(&fetcher->target);
    manifest_free(&fetcher->manifest);
    free(fetcher->folder);
    free(fetcher);
    return error_status(finished);
}

static bool tasks_fetch(jm_fetcher_t *fetcher, jm_reader_t *reader)
{
    const jm_task_t *tasks;
    size_t count;

    while (jm_reader_next(reader, JM_FOREVER, &tasks, &count) == JM_OK) {
        if (count == 0)
            return true;
        for (size_t i = 0; i < count; i++)
            if (!cluster_go_on(fetcher->jm) || jm_fetcher_add(fetcher, &tasks[i]) != JM_OK)
                return false;
    }
    return false;
}

jm_status_t jm_fetch(jm_t *jm, jm_job_t job, const char *folder, jm_fetched_t *fetched)
{
    unsigned flags = JM_SNAPSHOT | JM_ENDED_ONLY | JM_WITH(JM_FILES);
    jm_fetcher_t *fetcher = jm_fetcher_new(jm, job, folder);
    jm_reader_t *reader = NULL;
    bool read = jm_reader_open(jm, job, 1, JM_ALL_TASKS, flags, &reader) == JM_OK &&
                tasks_fetch(fetcher, reader);

    jm_reader_close(reader);
    return error_status(jm_fetcher_finish(fetcher, fetched) == JM_OK && read);
}
