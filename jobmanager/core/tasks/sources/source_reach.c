#include "jobmanager/core/tasks/sources/source_reach.h"
#include "jobmanager/core/state/outbox.h"
#include "jobmanager/core/tasks/workers/machines.h"

#include <stdlib.h>
#include <string.h>

static const int64_t BARRED_FOR[] = {
    [PB__SOURCE_FAILURE__CAUSE__UNREACHABLE] = 10 * MINUTE,
    [PB__SOURCE_FAILURE__CAUSE__LACKS] = 0,
    [PB__SOURCE_FAILURE__CAUSE__DAMAGED] = MINUTE,
};

/* After this many failures in a row with different workers, the fault is taken to be its own. */
#define FAILURES_TO_CLOSE 2U
#define CLOSED_AT_FIRST MINUTE
#define CLOSED_DOUBLINGS 6U

/* The host as the listener gives it: a number, or words for a local socket. */
static char *address_make(const char *host, uint32_t port)
{
    if (strchr(host, ' '))
        return mem_format("127.0.0.1:%u", port);
    if (!strchr(host, ':'))
        return mem_format("%s:%u", host, port);
    return strchr(host, '.') ? mem_format("%s:%u", strrchr(host, ':') + 1, port)
                             : mem_format("[%s]:%u", host, port);
}

void reach_on_hello(core_t *core, const worker_t *worker, const Pb__Hello *hello)
{
    node_t *node = node_of(core, worker);
    bool has_key = hello->peer_key.len == KEY_SIZE;
    char *address = has_key && hello->peer_port && hello->peer_port <= UINT16_MAX
                        ? address_make(worker->address, hello->peer_port)
                        : NULL;

    free(node->address);
    if (!has_key || memcmp(&node->key, hello->peer_key.data, KEY_SIZE) != 0)
        *node = (node_t){.worker = node->worker};
    if (has_key)
        memcpy(&node->key, hello->peer_key.data, KEY_SIZE);
    node->address = address;
    node->has_key = has_key;
    node->on_loopback = !*machine_address(worker);
}

static bool bar_holds(const core_t *core, const struct barred_source *bar)
{
    return bar->until > core->now.steady && bar->worker->row.incarnation == bar->incarnation;
}

bool reach_allows(const core_t *core, const node_t *fetcher, const node_t *source)
{
    if (core->settings.through_manager || !fetcher->has_key || !source->address ||
        !source->worker->peer || (source->on_loopback && !fetcher->on_loopback) ||
        MAX(fetcher->outward.closed_until, source->inward.closed_until) > core->now.steady)
        return false;
    for (size_t i = 0; i < BARRED_SOURCES; i++)
        if (fetcher->barred[i].worker == source->worker && bar_holds(core, &fetcher->barred[i]))
            return false;
    return true;
}

static void reach_fail(const core_t *core, struct reach *reach, const node_t *with)
{
    if (reach->last_with == node_id(with) || reach->closed_until > core->now.steady)
        return;
    reach->last_with = node_id(with);
    if (++reach->failures >= FAILURES_TO_CLOSE)
        reach->closed_until =
            core->now.steady +
            (CLOSED_AT_FIRST << MIN(reach->failures - FAILURES_TO_CLOSE, CLOSED_DOUBLINGS));
}

void reach_on_failure(core_t *core, node_t *fetcher, node_t *source, Pb__SourceFailure__Cause cause)
{
    struct barred_source *bar = fetcher->barred;
    bool unreachable = cause == PB__SOURCE_FAILURE__CAUSE__UNREACHABLE;

    if ((size_t)cause >= COUNT_OF(BARRED_FOR) || !BARRED_FOR[cause] || !source->worker->peer)
        return;
    for (size_t i = 1; i < BARRED_SOURCES && bar->worker != source->worker; i++)
        if (fetcher->barred[i].worker == source->worker || fetcher->barred[i].until < bar->until)
            bar = &fetcher->barred[i];
    *bar = (struct barred_source){source->worker, source->worker->row.incarnation,
                                  core->now.steady + BARRED_FOR[cause], unreachable};
    if (unreachable && node_may_blame(source, fetcher))
        reach_fail(core, &fetcher->outward, source);
    if (node_may_blame(fetcher, source))
        reach_fail(core, &source->inward, fetcher);
}

void reach_on_success(node_t *fetcher, node_t *source)
{
    fetcher->outward = source->inward = (struct reach){0};
    source->has_served = true;
}

void reach_describe(core_t *core, const worker_t *worker, Pb__WorkerInfo *info)
{
    const node_t *node = node_of(core, worker);

    info->serves_none = worker->peer && !node->address;
    info->on_loopback = node->on_loopback;
    for (size_t i = 0; i < BARRED_SOURCES; i++) {
        const struct barred_source *bar = &node->barred[i];

        if (!bar->unreachable || !bar_holds(core, bar) || !bar->worker->peer)
            continue;
        if (!info->unreached)
            info->unreached = arena_alloc(outbox_arena(core), BARRED_SOURCES * sizeof(char *));
        info->unreached[info->n_unreached++] =
            arena_string(outbox_arena(core), bar->worker->row.name);
    }
}
