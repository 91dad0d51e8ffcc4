#include "common/task/outcomes.h"

#include "common/base/limits.h"

#include <stdlib.h>

#define STORED_SHIFT 8
#define INLINE_BITS ((1U << STREAM_COUNT) - 1)
#define STORABLE_BITS (INLINE_BITS & ~(1U << PB__STREAM__NOTE))

void outcomes_add(outcomes_builder_t *builder, const outcome_t *outcome)
{
    uint32_t present = 0;

    for (unsigned s = 0; s < STREAM_COUNT; s++) {
        const stream_t *stream = &outcome->streams[s];

        if (stream->size == 0)
            continue;
        present |= 1U << (stream->data ? s : s + STORED_SHIFT);
        VECTOR_PUSH(builder->sizes, stream->size);
        if (stream->data)
            bytes_append(&builder->data, stream->data, stream->size);
    }
    VECTOR_PUSH(builder->tasks, outcome->task);
    VECTOR_PUSH(builder->attempts, outcome->attempt);
    VECTOR_PUSH(builder->reasons, outcome->reason);
    VECTOR_PUSH(builder->codes, outcome->code);
    VECTOR_PUSH(builder->ended, outcome->ended);
    VECTOR_PUSH(builder->durations, outcome->duration);
    VECTOR_PUSH(builder->cpu_times, outcome->cpu_time);
    VECTOR_PUSH(builder->peak_memories, outcome->peak_memory);
    builder->measured |= outcome->cpu_time || outcome->peak_memory;
    VECTOR_PUSH(builder->raised_memories, outcome->raised_memory);
    builder->raised |= outcome->raised_memory > 0;
    VECTOR_PUSH(builder->streams, present);
    VECTOR_PUSH(builder->workers, outcome->worker);
}

Pb__Outcomes outcomes_view(const outcomes_builder_t *builder, uint64_t job)
{
    Pb__Outcomes view = PB__OUTCOMES__INIT;

    view.job = job;
    view.n_tasks = view.n_attempts = view.n_reasons = view.n_codes = builder->tasks.count;
    view.n_ended = view.n_durations = view.n_streams = builder->tasks.count;
    view.tasks = builder->tasks.at;
    view.attempts = builder->attempts.at;
    view.reasons = builder->reasons.at;
    view.codes = builder->codes.at;
    view.ended = builder->ended.at;
    view.durations = builder->durations.at;
    view.n_cpu_times = view.n_peak_memories = builder->measured ? builder->tasks.count : 0;
    view.cpu_times = builder->cpu_times.at;
    view.peak_memories = builder->peak_memories.at;
    view.n_raised_memories = builder->raised ? builder->tasks.count : 0;
    view.raised_memories = builder->raised_memories.at;
    view.streams = builder->streams.at;
    view.n_sizes = builder->sizes.count;
    view.sizes = builder->sizes.at;
    view.data = (ProtobufCBinaryData){builder->data.count, builder->data.at};
    view.workers = builder->workers.at;
    for (size_t i = 0; i < builder->workers.count && view.n_workers == 0; i++)
        if (builder->workers.at[i])
            view.n_workers = builder->workers.count;
    return view;
}

void outcomes_reset(outcomes_builder_t *builder)
{
    builder->tasks.count = builder->attempts.count = builder->reasons.count = 0;
    builder->codes.count = builder->streams.count = builder->workers.count = 0;
    builder->ended.count = builder->durations.count = builder->sizes.count = 0;
    builder->cpu_times.count = builder->peak_memories.count = builder->data.count = 0;
    builder->raised_memories.count = 0;
    builder->raised = builder->measured = false;
}

void outcomes_free(outcomes_builder_t *builder)
{
    free(builder->tasks.at);
    free(builder->attempts.at);
    free(builder->reasons.at);
    free(builder->codes.at);
    free(builder->streams.at);
    free(builder->workers.at);
    free(builder->ended.at);
    free(builder->durations.at);
    free(builder->cpu_times.at);
    free(builder->peak_memories.at);
    free(builder->raised_memories.at);
    free(builder->sizes.at);
    free(builder->data.at);
    *builder = (outcomes_builder_t){0};
}

static uint64_t stream_limit(unsigned stream, bool stored)
{
    if (stored)
        return OUTPUT_LIMIT;
    return stream == PB__STREAM__NOTE ? NOTE_LIMIT : INLINE_LIMIT;
}

static bool streams_valid(const Pb__Outcomes *outcomes)
{
    size_t next_size = 0;
    uint64_t inline_total = 0;

    for (size_t i = 0; i < outcomes->n_streams; i++) {
        uint32_t carried = outcomes->streams[i] & ((1U << STORED_SHIFT) - 1);
        uint32_t stored = outcomes->streams[i] >> STORED_SHIFT;

        if (carried & ~INLINE_BITS || stored & ~STORABLE_BITS || carried & stored)
            return false;
        for (uint32_t left = carried | stored; left; left &= left - 1) {
            unsigned s = (unsigned)__builtin_ctz(left);

            if (next_size == outcomes->n_sizes ||
                outcomes->sizes[next_size] > stream_limit(s, stored >> s & 1))
                return false;
            inline_total += carried >> s & 1 ? outcomes->sizes[next_size] : 0;
            next_size++;
        }
    }
    return next_size == outcomes->n_sizes && inline_total == outcomes->data.len;
}

bool outcomes_valid(const Pb__Outcomes *outcomes)
{
    size_t count = outcomes->n_tasks;

    if (outcomes->n_attempts != count || outcomes->n_reasons != count ||
        outcomes->n_codes != count || outcomes->n_ended != count ||
        outcomes->n_durations != count || outcomes->n_streams != count ||
        outcomes->n_cpu_times != outcomes->n_peak_memories ||
        (outcomes->n_cpu_times != count && outcomes->n_cpu_times != 0) ||
        (outcomes->n_raised_memories != count && outcomes->n_raised_memories != 0) ||
        (outcomes->n_workers != count && outcomes->n_workers != 0))
        return false;
    for (size_t i = 0; i < count; i++)
        if (outcomes->tasks[i] == 0 || outcomes->tasks[i] > JOB_TASKS_LIMIT ||
            outcomes->reasons[i] >= pb__reason__descriptor.n_values ||
            outcomes->durations[i] > DURATION_LIMIT)
            return false;
    return streams_valid(outcomes);
}

bool outcomes_next(outcomes_reader_t *reader, outcome_t *outcome)
{
    const Pb__Outcomes *from = reader->from;
    size_t i = reader->index;

    if (i == from->n_tasks)
        return false;
    *outcome = (outcome_t){
        .task = from->tasks[i],
        .attempt = from->attempts[i],
        .code = from->codes[i],
        .worker = from->n_workers ? from->workers[i] : 0,
        .reason = from->reasons[i],
        .raised_memory = from->n_raised_memories ? from->raised_memories[i] : 0,
        .ended = from->ended[i],
        .duration = from->durations[i],
        .cpu_time = from->n_cpu_times ? from->cpu_times[i] : 0,
        .peak_memory = from->n_cpu_times ? from->peak_memories[i] : 0,
    };

    uint32_t carried = from->streams[i] & INLINE_BITS;

    for (uint32_t left = carried | from->streams[i] >> STORED_SHIFT; left; left &= left - 1) {
        unsigned s = (unsigned)__builtin_ctz(left);
        stream_t *stream = &outcome->streams[s];

        stream->size = from->sizes[reader->size_index++];
        if (carried >> s & 1 && stream->size) {
            stream->data = from->data.data + reader->offset;
            reader->offset += stream->size;
        }
    }
    reader->index++;
    return true;
}
