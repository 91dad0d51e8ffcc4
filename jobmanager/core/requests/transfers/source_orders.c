#include "jobmanager/core/requests/transfers/source_orders.h"
#include "jobmanager/core/requests/access.h"
#include "jobmanager/core/state/indexes.h"
#include "jobmanager/core/state/outbox.h"
#include "jobmanager/core/tasks/held/held_losses.h"
#include "jobmanager/core/tasks/sources/source_held.h"
#include "jobmanager/core/tasks/sources/source_trees.h"

/* A small file should come from the manager, and the first fetch soon tells if this is one. */
#define SIZE_WAIT (20 * MILLISECOND)

static Pb__FileRef *file_ref(core_t *core, const file_name_t *name, uint64_t job)
{
    Pb__FileRef *file = WIRE_NEW(outbox_arena(core), file_ref);

    file->job = job;
    file->task = name->task;
    file->attempt = name->attempt;
    file->stream = name->stream;
    if (!name->job)
        file->digest = outbox_bytes(core, &name->digest, DIGEST_SIZE);
    return file;
}

Pb__Sources *sources_send(core_t *core, const worker_t *worker, const file_name_t *name,
                          uint64_t job)
{
    Pb__Sources *sources =
        outbox_to_session(core, worker, PB__MESSAGE__BODY_SOURCES)->message->sources;

    sources->file = file_ref(core, name, job);
    sources->n_stripes = STRIPES;
    sources->stripes = arena_alloc(outbox_arena(core), STRIPES * sizeof(Pb__Source *));
    for (size_t i = 0; i < STRIPES; i++)
        sources->stripes[i] = WIRE_NEW(outbox_arena(core), source);
    return sources;
}

bool sources_admit(core_t *core, worker_t *worker, const file_name_t *name, uint64_t job)
{
    job_t *found = job_find(core, job);

    if (found && worker_may_fetch(worker, found, !name->job))
        return true;

    Pb__Sources *sources = sources_send(core, worker, name, job);

    sources->n_stripes = 0;
    sources->refusal = found ? "that file is not yours to read"
                             : arena_format(outbox_arena(core), "job %lu no longer exists", job);
    return false;
}

/* A complete stripe needs no source, and is given the other's. */
static const node_t *stripe_source(const copy_t *copy, size_t index)
{
    for (size_t i = 0; i < STRIPES; i++)
        if (copy->stripes[(index + i) % STRIPES].source)
            return copy->stripes[(index + i) % STRIPES].source->node;
    return copy->file->on_manager.node;
}

static bool copy_has_news(const copy_t *copy, bool waits)
{
    if (copy->must_tell || waits != copy->told_to_wait)
        return true;
    for (size_t i = 0; i < STRIPES && !waits; i++)
        if (copy->stripes[i].source && node_id(stripe_source(copy, i)) != copy->stripes[i].told)
            return true;
    return false;
}

static void serves_send(core_t *core, const copy_t *copy)
{
    for (size_t i = 0; i < STRIPES; i++) {
        const node_t *source = stripe_source(copy, i);

        if (!source->worker || (i > 0 && source == stripe_source(copy, i - 1)))
            continue;

        Pb__Serve *serve =
            outbox_to_session(core, source->worker, PB__MESSAGE__BODY_SERVE)->message->serve;

        serve->file = file_ref(core, &copy->file->name, copy->job);
        serve->owner = copy->file->name.owner;
        serve->key = outbox_bytes(core, &copy->node->key, KEY_SIZE);
    }
}

static void copy_tell(core_t *core, copy_t *copy, bool waits)
{
    if (!waits)
        serves_send(core, copy);

    Pb__Sources *sources = sources_send(core, copy->node->worker, &copy->file->name, copy->job);

    if (copy->file->has_digest && file_held(core, &copy->file->name))
        sources->digest = outbox_bytes(core, &copy->file->digest, DIGEST_SIZE);
    sources->n_stripes = waits ? 0 : STRIPES;
    for (size_t i = 0; i < sources->n_stripes; i++) {
        const node_t *source = stripe_source(copy, i);

        sources->stripes[i]->worker = copy->stripes[i].told = node_id(source);
        if (!source->worker)
            continue;
        sources->stripes[i]->address = arena_string(outbox_arena(core), source->address);
        sources->stripes[i]->key = outbox_bytes(core, &source->key, KEY_SIZE);
    }
    copy->told_at = sources_now(core);
    copy->told_to_wait = waits;
    copy->must_tell = false;
}

void sources_end_size_wait(core_t *core, file_copies_t *file)
{
    copy_t *copy;

    if (!file->waits_for_size)
        return;
    file->waits_for_size = false;
    alarm_clear(core, &file->size_wait);
    TAILQ_FOREACH (copy, &file->copies, in_file)
        if (!copy->whole && !copy->placed)
            copy_unsettle(core, copy);
}

static void on_size_wait_end(core_t *core, alarm_t *alarm)
{
    sources_end_size_wait(core, CONTAINER_OF(alarm, file_copies_t, size_wait));
}

/* Whether it is to be told anything yet. */
static bool copy_place(core_t *core, copy_t *copy)
{
    file_copies_t *file = copy->file;
    held_t *held = file_held(core, &file->name);

    if (held)
        holder_offer(core, held, copy);
    if (file->waits_for_size && !copy->placed)
        return false;
    if (!file->size && !file->begun) {
        file->waits_for_size = true;
        alarm_set(core, &file->size_wait, core->now.steady + SIZE_WAIT, on_size_wait_end);
    }
    file->begun = true;
    copy->waits = !trees_place(core, copy, !held || held_is_copied(held));
    if (copy->waits && held)
        held_hurry(core, held, copy->node->worker);
    return true;
}

void sources_settle(core_t *core)
{
    struct copy_queue *unsettled = &core->sources->unsettled;
    copy_t *copy;

    while (!TAILQ_EMPTY(unsettled)) {
        struct copy_queue placed = TAILQ_HEAD_INITIALIZER(placed);

        /* One that is moved after its turn is still in `placed`, and is told where it ends up. */
        while ((copy = TAILQ_FIRST(unsettled))) {
            TAILQ_REMOVE(unsettled, copy, in_unsettled);
            copy->unsettled = copy_place(core, copy);
            if (copy->unsettled)
                TAILQ_INSERT_TAIL(&placed, copy, in_unsettled);
        }
        while ((copy = TAILQ_FIRST(&placed))) {
            TAILQ_REMOVE(&placed, copy, in_unsettled);
            copy->unsettled = false;
            if (!copy_has_news(copy, copy->waits))
                continue;
            if (sources_admit(core, copy->node->worker, &copy->file->name, copy->job))
                copy_tell(core, copy, copy->waits);
            else
                copy_remove(core, copy);
        }
    }
}
