#include "jobmanager/core/requests/transfers/sources.h"
#include "jobmanager/core/requests/access.h"
#include "jobmanager/core/requests/transfers/source_orders.h"
#include "jobmanager/core/state/indexes.h"
#include "jobmanager/core/tasks/held/held_losses.h"
#include "jobmanager/core/tasks/sources/link_speed.h"
#include "jobmanager/core/tasks/sources/source_held.h"
#include "jobmanager/core/tasks/sources/source_pace.h"
#include "jobmanager/core/tasks/sources/source_reach.h"

#include <string.h>

#define FETCHES_LIMIT 256U /* of one worker; it is told of any more when it has fewer */
#define FETCH_SILENCE (5 * LOCATE_INTERVAL)
#define STALLED (5 * LOCATE_INTERVAL) /* so perhaps its Sources were lost */
#define SERVE_RENEWAL (SERVE_TIME / 4)

static file_name_t file_name(const Pb__FileRef *file, const job_t *job)
{
    file_name_t name = {.owner = job ? job->owner : 0};

    if (file->digest.len)
        memcpy(&name.digest, file->digest.data, DIGEST_SIZE);
    else
        name = (file_name_t){.job = file->job, file->task, file->attempt, file->stream, name.owner};
    return name;
}

/* Its job may be gone, and then nothing says whose it was. */
static void on_gone(core_t *core, node_t *node, file_name_t name)
{
    bool any_owner = name.owner == 0;
    const file_copies_t *file;

    do {
        copy_t *copy = copy_find(file_copies_find(core, &name), node);

        if (copy)
            copy_remove(core, copy);
        name.owner++;
        file = any_owner ? file_copies_from(core, &name) : NULL;
        name.owner = file ? file->name.owner : 0;
    } while (file && file_names_match(&file->name, &name));
}

static void on_silence(core_t *core, alarm_t *alarm)
{
    copy_t *copy;

    while ((copy = TAILQ_FIRST(&core->sources->fetching)) &&
           sources_now(core) - copy->heard_at >= FETCH_SILENCE)
        copy_remove(core, copy);
    if (copy)
        alarm_set(core, alarm, core->now.steady + LOCATE_INTERVAL, on_silence);
}

static void size_note(core_t *core, file_copies_t *file, uint64_t size)
{
    if (!size || file->has_digest)
        return;
    file->size = size;
    sources_end_size_wait(core, file);
}

static void source_discard(core_t *core, copy_t *source)
{
    held_t *held = file_held(core, &source->file->name);

    if (held && held_holder(core, held) == source->node->worker)
        held_on_missing(core, held);
    source->damaged = true;
    if (source->whole)
        copy_remove(core, source);
    else
        copy_release_children(core, source);
}

static void failure_note(core_t *core, copy_t *copy, const Pb__SourceFailure *failure)
{
    const worker_t *worker = worker_find(core, failure->worker);
    copy_t *source = worker ? copy_find(copy->file, node_of(core, worker)) : NULL;

    copy->must_tell = true;
    for (size_t i = 0; i < STRIPES; i++)
        if (source && copy->stripes[i].source == source)
            stripe_detach(&copy->stripes[i]);
    if (!worker || worker == copy->node->worker)
        return;
    reach_on_failure(core, copy->node, node_of(core, worker), failure->cause);
    copy->failures += !source || !source->whole ||
                      failure->cause != PB__SOURCE_FAILURE__CAUSE__LACKS; /* caches do evict */
    if (source && failure->cause != PB__SOURCE_FAILURE__CAUSE__UNREACHABLE)
        source_discard(core, source);
}

/* Whether any stripe has grown. */
static bool progress_note(core_t *core, copy_t *copy, const Pb__Locate *locate)
{
    bool grown = false;

    for (size_t i = 0; i < STRIPES; i++) {
        stripe_t *stripe = &copy->stripes[i];
        uint64_t received = locate->state == PB__LOCATE__STATE__WHOLE
                                ? stripe_size(copy->file->size, i)
                                : (i < locate->n_received ? locate->received[i] : 0);

        if (received > stripe->received && stripe->source && stripe->source->node->worker &&
            !locate->n_failures)
            reach_on_success(copy->node, stripe->source->node);
        pace_note_progress(core, stripe, received);
        grown |= received > stripe->received;
        stripe->received = received;
    }
    return grown;
}

static void on_whole(core_t *core, node_t *node, const file_name_t *name, const Pb__Locate *locate)
{
    copy_t *copy = copy_find(file_copies_find(core, name), node);
    job_t *job = job_find(core, locate->file->job);
    bool fetched = copy && !copy->whole;

    if (!copy && !(job && worker_may_fetch(node->worker, job, !name->job)))
        return;
    copy = copy ?: copy_add(core, name, node);
    size_note(core, copy->file, locate->size);
    progress_note(core, copy, locate);
    if (fetched)
        link_speed_learn(core, copy);
    copy_set_whole(core, copy);
    if (copy->file->size <= SMALL_FILE && LIST_EMPTY(&copy->children) &&
        TAILQ_FIRST(&copy->file->copies) != TAILQ_LAST(&copy->file->copies, copy_queue))
        copy_remove(core, copy); /* one is enough to keep its size known */
    copies_trim(core);
}

static copy_t *fetch_begin(core_t *core, node_t *node, const file_name_t *name, uint64_t job)
{
    if (node->fetches >= FETCHES_LIMIT || !sources_admit(core, node->worker, name, job))
        return NULL;

    copy_t *copy = copy_add(core, name, node);

    copy->must_tell = true;
    if (!core->sources->silence.serial)
        alarm_set(core, &core->sources->silence, core->now.steady + FETCH_SILENCE, on_silence);
    return copy;
}

static void on_fetching(core_t *core, node_t *node, const file_name_t *name,
                        const Pb__Locate *locate)
{
    copy_t *copy = copy_find(file_copies_find(core, name), node);

    if (copy && copy->whole) {
        copy_remove(core, copy);
        copy = NULL;
    }
    copy = copy ?: fetch_begin(core, node, name, locate->file->job);
    if (!copy)
        return;
    copy->must_tell |= copy->job != locate->file->job;
    copy->job = locate->file->job;
    size_note(core, copy->file, locate->size);

    int64_t retell_after = progress_note(core, copy, locate) ? SERVE_RENEWAL : STALLED;

    copy->must_tell |= sources_now(core) - copy->told_at >= retell_after;
    for (size_t i = 0; i < MIN(locate->n_failures, BARRED_SOURCES); i++)
        failure_note(core, copy, locate->failures[i]);
    pace_judge(core, copy);
    copy_renew(core, copy);
    copy_unsettle(core, copy);
    copies_trim(core);
}

/* One that comes without a session is said again after the Hello. */
void on_locate(core_t *core, const request_t *request)
{
    const Pb__Locate *locate = request->message->locate;
    worker_t *worker = worker_at(core, request->from->peer);

    if (!worker || !worker_has_key(worker, request) || !locate->file || locate->file->backup ||
        !file_ref_valid(locate->file) || (!locate->file->digest.len && !locate->file->job))
        return;

    const job_t *job = job_find(core, locate->file->job);
    file_name_t name = file_name(locate->file, job);
    node_t *node = node_of(core, worker);

    if (locate->state == PB__LOCATE__STATE__FETCHING)
        on_fetching(core, node, &name, locate);
    else if (locate->state == PB__LOCATE__STATE__WHOLE && job)
        on_whole(core, node, &name, locate);
    else
        on_gone(core, node, name);
}
