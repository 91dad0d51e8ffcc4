/* A client attaches a blob to its job, and fetches each stored stream that a result names. The
 * files last as long as their job, and no longer. */
#include "tests/sim/cluster/stored.h"
#include "tests/sim/faults/scenario.h"

job_key_t plan_key(const plan_t *plan)
{
    return (job_key_t){{(uint8_t)plan->number}};
}

uint64_t files_blob(const plan_t *plan)
{
    return chance_mix((uint64_t)plan->number, 0) | 1;
}

uint32_t files_draw(void)
{
    if (scenario.features.files && one_in(3))
        return (uint32_t)chance_between(1, 7) << PB__STREAM__STDERR;
    return one_in(30) << PB__STREAM__STDERR;
}

uint32_t files_named(const outcome_t *outcome)
{
    uint32_t streams = 0;

    for (uint32_t stream = 0; stream < STREAM_COUNT; stream++)
        if (outcome->streams[stream].size && !outcome->streams[stream].data)
            streams |= 1U << stream;
    return streams;
}

void files_attach(plan_t *plan, reply_handler_t *on_reply)
{
    Pb__FileRef *file = stored_put(&plan->caller, files_blob(plan), on_reply);
    job_key_t key = plan_key(plan);

    stored_name_blob(&plan->caller, file, files_blob(plan));
    file->job_key =
        (ProtobufCBinaryData){sizeof key, arena_copy(&plan->caller.arena, &key, sizeof key)};
}

static void on_fetched(void *owner, const Pb__Message *reply)
{
    plan_t *plan = owner;
    uint32_t task = plan->fetched++ / STREAM_COUNT + 1;

    expect(stored_content(reply) == plan->tasks[task].output,
           "files: a stream of task %lu.%u is lost, or is another run's", plan->id, task);
    client_pause(plan);
}

bool files_fetch(plan_t *plan)
{
    for (; plan->fetched < plan->acknowledged * STREAM_COUNT; plan->fetched++) {
        const outcome_t *result = &plan->tasks[plan->fetched / STREAM_COUNT + 1].result;
        uint32_t stream = plan->fetched % STREAM_COUNT;

        if (!(files_named(result) >> stream & 1))
            continue;

        Pb__FileRef *file = stored_get(&plan->caller, on_fetched);

        file->job = plan->id;
        file->task = result->task;
        file->attempt = result->attempt;
        file->stream = (Pb__Stream)stream;
        return true;
    }
    return false;
}

static void folders_check(bool swept)
{
    for (const plan_t *plan = scenario.plans; plan < scenario.plans + scenario.plan_count; plan++) {
        job_key_t key = plan_key(plan);

        expect(!plan->gone || !stored_has_folder(&key) || (!swept && (head.crashes || !plan->id)),
               "files: those of job %lu (%s) outlast it", plan->id, plan->options.name);
    }
}

/* Only a crash or a refused submission may leave anything for the sweep. */
void files_check_removal(void)
{
    folders_check(false);
    stored_sweep(head.core);
    folders_check(true);
}
