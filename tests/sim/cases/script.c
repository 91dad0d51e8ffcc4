#include "tests/sim/cases/script.h"

#include <string.h>

static struct {
    caller_t caller;
    arena_t reply_arena;
    const Pb__JobInfo *answer;
} script;

void script_open(uint32_t workers, const workload_t *workload)
{
    pool_open(pool_settings(), workload);
    for (uint32_t i = 0; i < workers; i++)
        pool_add_host(1);
    caller_open(&script.caller, "user", head_enrol("user", PB__ROLE__USER), NULL);
    pool_await_all();
}

void script_close(void)
{
    caller_close(&script.caller);
    arena_clear(&script.reply_arena);
    pool_close();
}

static void on_reply(void *owner, const Pb__Message *reply)
{
    (void)owner;
    expect(reply->body_case == PB__MESSAGE__BODY_JOB, "refused: %s", reply->refusal->text);
    arena_clear(&script.reply_arena);
    script.answer = wire_copy(&script.reply_arena, reply->job);
}

void *script_ask(Pb__Message__BodyCase kind)
{
    script.answer = NULL;
    return caller_ask(&script.caller, kind, on_reply);
}

arena_t *script_arena(void)
{
    return &script.caller.arena;
}

Pb__Submit *script_submit(uint32_t tasks)
{
    static char *argv[] = {"case"};
    Pb__Submit *submit = script_ask(PB__MESSAGE__BODY_SUBMIT);
    uint64_t key[JOB_KEY_SIZE / sizeof(uint64_t)] = {chance_bits()};
    arena_t *arena = script_arena();

    submit->key = (ProtobufCBinaryData){sizeof key, arena_copy(arena, key, sizeof key)};
    submit->options = WIRE_NEW(arena, job_options);
    submit->options->name = argv[0];
    submit->spec = WIRE_NEW(arena, job_spec);
    submit->spec->n_argv = 1;
    submit->spec->argv = argv;
    submit->items = WIRE_NEW(arena, items);
    submit->items->n_sizes = tasks;
    submit->items->sizes = arena_alloc(arena, tasks * sizeof(uint32_t));
    memset(submit->items->sizes, 0, tasks * sizeof(uint32_t));
    return submit;
}

static bool is_answered(void)
{
    return script.answer;
}

const Pb__JobInfo *script_await(void)
{
    pool_run_until(is_answered);
    return script.answer;
}

const Pb__JobInfo *script_describe(uint64_t job)
{
    Pb__Describe *describe = script_ask(PB__MESSAGE__BODY_DESCRIBE);

    describe->job = job;
    describe->details = true;
    return script_await();
}
