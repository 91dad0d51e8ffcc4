/* Any bytes from a runner that was given two batches. Each task must be ended or given back at most
 * once, with sane times. The rest of the worker is stood in for here. */
#include "tests/fuzz/support/fuzz.h"
#include "worker/executor/runner.h"
#include "worker/executor/runner_state.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#define BATCH 3

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */

static uint32_t settled;
static bytes_t copied;

void exec_slot_end_task(exec_slot_t *self, const worker_job_t *job, uint32_t task,
                        const outcome_t *outcome, uint64_t exec_id)
{
    const stream_t *value = &outcome->streams[PB__STREAM__VALUE];

    require(++settled <= 2 * BATCH && outcome->duration <= outcome->ended);
    require(value->size <= INLINE_LIMIT);
    bytes_append(&copied, value->data, value->size);
}

void worker_core_on_unstarted(worker_core_t *self, uint32_t slot_index, uint32_t kept,
                              uint32_t count, int64_t now)
{
    settled += count;
    require(count > 0 && settled <= 2 * BATCH);
}

void capture_add(capture_t *self, Pb__Stream which, const void *data, size_t size)
{
    bytes_append(&copied, data, size);
}

bool capture_value_is_untouched(const capture_t *self)
{
    return true;
}

int capture_value_open(capture_t *self)
{
    return -1;
}

bool capture_value_accept(capture_t *self, const file_hashes_t *hashes)
{
    bytes_append(&copied, hashes->leaves, file_hashes_leaves_size(hashes));
    return true;
}

void capture_finish(capture_t *self, outcome_t *outcome, const char *words)
{
    require(!words || strlen(words) <= NOTE_LIMIT);
}

void runner_end_process(runner_t *self, stop_cause_t stop_cause, int64_t grace)
{
    require(stop_cause.words && stop_cause.task <= 2 * BATCH);
}

bool runner_fetch_begin(runner_t *self, frame_t *frame)
{
    return frame->size > 0;
}

void runner_fetch_end(runner_t *self)
{
}

void runner_retire(runner_t *self)
{
}

void loop_watch(loop_t *self, watch_t *watch, int fd, uint32_t events)
{
}

void capture_begin(capture_t *self, uint64_t exec_id, int64_t started)
{
}

void uploads_finish(uploads_t *self, const upload_source_t *source, const outcome_t *outcome)
{
}

bool uploads_are_local(const uploads_t *self)
{
    return false;
}

void uploads_discard(uploads_t *self, uint64_t exec_id)
{
}

/* None of these is reached from the results alone. */
#define UNREACHED(declaration)                                                                     \
    declaration                                                                                    \
    {                                                                                              \
        abort();                                                                                   \
    }

UNREACHED(void mapped_files_release(mapped_files_t *self, uint32_t holder))
UNREACHED(void runner_orders_flush(void *context))
UNREACHED(void runner_advance(runner_t *self))
UNREACHED(ssize_t capture_read(capture_t *self, Pb__Stream stream, int fd))
UNREACHED(int64_t capture_announce(capture_t *self, int64_t now, capture_announcer_t *announce,
                                   void *context))
UNREACHED(void uploads_grow(uploads_t *self, const upload_source_t *source, Pb__Stream stream,
                            uint64_t size, digest_t digest))
/* NOLINTEND(misc-unused-parameters) */

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Pb__Owner owner = PB__OWNER__INIT;
    worker_job_t job = {.id = 1, .owner = &owner};
    executor_t executor = {0};
    exec_slot_t slot = {.executor = &executor};
    runner_t runner = {.slot = &slot, .state = PROCESS_STARTING, .tasks = 2 * BATCH};

    settled = copied.count = 0;
    runner.value_files.fd = -1;
    runner.results.fd = open(input_file(data, size), O_RDONLY);
    for (uint32_t i = 0; i < 2; i++)
        VECTOR_PUSH(runner.batches,
                    (runner_batch_t){{&job, 1 + i * BATCH, BATCH, .attempt = 1}, .serial = i + 1});
    while (!runner.results_ended)
        runner_results_drain(&runner);
    require(settled + runner.tasks == 2 * BATCH);
    frames_close(&runner.results);
    free(runner.batches.at);
    free(runner.note);
    return 0;
}
