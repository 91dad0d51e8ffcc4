#include "client/lib/runner/runner_fetch.h"

#include "client/lib/connection/error.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

_Static_assert(sizeof(jm_blob_t) == DIGEST_SIZE, "a blob is named by its digest");

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct fetcher {
    frames_t *answers, *results;
    pid_t process;
    jm_job_t job; /* 0 outside a task */
} self;

void runner_fetch_open(frames_t *answers, frames_t *results)
{
    self = (struct fetcher){answers, results, .process = getpid()};
}

void runner_fetch_allow(jm_job_t job)
{
    pthread_mutex_lock(&lock);
    self.job = job;
    pthread_mutex_unlock(&lock);
}

bool runner_map_file(const char *path, jm_bytes_t *mapping)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    struct stat status = {0};
    void *data = MAP_FAILED;

    if (fd >= 0 && fstat(fd, &status) == 0)
        data =
            mmap(NULL, (size_t)MAX(status.st_size, 1), PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 0);
    if (data == MAP_FAILED)
        fault_record(error_fault(), FAULT_FAILED, "cannot read the task's data in '%s': %m", path);
    else
        *mapping = (jm_bytes_t){data, (size_t)status.st_size};
    if (fd >= 0)
        close(fd);
    return data != MAP_FAILED;
}

void jm_unmap(jm_bytes_t mapping)
{
    if (mapping.data)
        munmap((void *)mapping.data, MAX(mapping.size, 1));
}

static bool answer_map(frame_t answer, size_t count, jm_bytes_t *mappings)
{
    const char *text = (const char *)answer.data, *end = text + answer.size;

    for (size_t i = 0; i < count; i++, text += strlen(text) + 1) {
        if (!memchr(text, '\0', (size_t)(end - text)))
            return error_set(FAULT_FAILED, "the worker sent what this runner cannot read");
        if (answer.kind == RUNNER_NOT_FETCHED)
            return error_set(FAULT_FAILED, "%s", text);
        if (!runner_map_file(text, &mappings[i]))
            return false;
    }
    return true;
}

static bool files_fetch(const runner_file_t *files, size_t count, jm_bytes_t *mappings)
{
    frame_t answer;

    frames_put(self.results, RUNNER_FETCH, NULL, 0);
    for (size_t i = 0; i < count; i++) {
        runner_file_t file = files[i];

        file.job = file.job ?: self.job;
        frames_add(self.results, &file, sizeof file);
    }
    for (bool alive = frames_flush(self.results); alive;
         alive = frames_fill(self.answers) != FRAMES_ENDED)
        if (frames_next(self.answers, &answer))
            return answer_map(answer, count, mappings);
    return error_set(FAULT_FAILED, "the worker has gone");
}

static bool refuse_outside_task(void)
{
    return error_set(FAULT_INPUT, "only a function's task, in its runner's own process, can ask "
                                  "its worker for data");
}

bool runner_fetch(const runner_file_t *files, size_t count, jm_bytes_t *mappings)
{
    memset(mappings, 0, count * sizeof *mappings);
    if (self.process != getpid())
        return refuse_outside_task();
    pthread_mutex_lock(&lock);

    bool fetched = self.job || refuse_outside_task();

    for (size_t i = 0; fetched && i < count; i += RUNNER_FETCH_LIMIT)
        fetched = files_fetch(files + i, MIN(count - i, RUNNER_FETCH_LIMIT), mappings + i);
    pthread_mutex_unlock(&lock);
    for (size_t i = 0; !fetched && i < count; i++) {
        jm_unmap(mappings[i]);
        mappings[i] = (jm_bytes_t){0};
    }
    return fetched;
}

bool runner_fetch_stream(jm_job_t job, const jm_task_t *task, jm_stream_t stream, void *buffer)
{
    runner_file_t file = {job, task->task, task->attempts, .stream = stream};
    jm_bytes_t mapping;

    if (task->state != JM_TASK_SUCCEEDED || !runner_fetch(&file, 1, &mapping))
        return false;

    bool is_whole = mapping.size == task->streams[stream].size;

    if (is_whole)
        memcpy(buffer, mapping.data, mapping.size);
    jm_unmap(mapping);
    return is_whole;
}

jm_status_t jm_map_stored(const jm_stored_t *stored, size_t count, jm_bytes_t *mappings)
{
    runner_file_t *files = mem_zeroed(count * sizeof *files);

    for (size_t i = 0; i < count; i++) {
        files[i] =
            (runner_file_t){stored[i].job, stored[i].task, stored[i].attempt, .stream = JM_VALUE};
        memcpy(&files[i].digest, &stored[i].blob, DIGEST_SIZE);
    }

    bool mapped = runner_fetch(files, count, mappings);

    free(files);
    return error_status(mapped);
}
