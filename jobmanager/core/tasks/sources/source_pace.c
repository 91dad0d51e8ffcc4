/* The measure is the best rate at which another worker has lately received. A stripe is slow if it
 * gets far less than its share of that, although its source has more for it. */
#include "jobmanager/core/tasks/sources/source_pace.h"
#include "jobmanager/core/tasks/sources/source_reach.h"

#include <string.h>

#define SLOWER_BY 3.0

/* Progress comes in whole pieces, so fewer than these tell little. */
#define SAMPLE_BYTES (8 * DIGEST_PIECE)
#define VERDICT_BYTES (4 * DIGEST_PIECE)
#define SAMPLE_TIME (LOCATE_INTERVAL * 3 / 4)
#define SAMPLE_LIFE (10 * SECOND)

/* One that receives slowly is cleared by its next quick fetch. One that sends slowly is not tried.
 */
#define SLOW_RECEIVER_MEMORY HOUR
#define SLOW_SENDER_MEMORY (5 * MINUTE)

/* Bytes a microsecond; 0 if it is not known. */
static double usual_rate(const core_t *core, const node_t *node)
{
    double rate = 0;

    for (size_t i = 0; i < RATE_SAMPLES; i++) {
        const struct rate_sample *sample = &core->sources->samples[i];

        if (sample->by && sample->by != node && node_may_blame(sample->by, node) &&
            sources_now(core) - sample->at < SAMPLE_LIFE)
            rate = MAX(rate, sample->rate);
    }
    return rate;
}

/* Whether that completes a sample. */
static bool pace_add(const core_t *core, const node_t *node, pace_t *pace, uint64_t bytes)
{
    int64_t elapsed = sources_now(core) - pace->since;

    pace->bytes += bytes;
    pace->busy_at = sources_now(core);
    if (pace->bytes < SAMPLE_BYTES || elapsed < SAMPLE_TIME)
        return false;
    pace->rate = (double)pace->bytes / (double)elapsed;
    pace->bytes = 0;
    pace->since = sources_now(core);

    double usual = usual_rate(core, node);

    if (usual > 0 && pace->rate * SLOWER_BY >= usual)
        pace->slow_until = 0;
    return true;
}

static bool stripe_crosses_ports(const stripe_t *stripe)
{
    const node_t *fetcher = stripe->copy->node, *source = stripe->source->node;

    return source->worker ? strcmp(source->worker->address, fetcher->worker->address) != 0
                          : !fetcher->on_loopback;
}

void pace_note_progress(core_t *core, stripe_t *stripe, uint64_t received)
{
    sources_t *sources = core->sources;
    node_t *node = stripe->copy->node;

    if (!stripe->source || received < stripe->received || !stripe_crosses_ports(stripe))
        return;

    node_t *source = stripe->source->node;

    if (pace_add(core, node, &node->receives, received - stripe->received))
        sources->samples[sources->sample_count++ % RATE_SAMPLES] =
            (struct rate_sample){node, sources_now(core), node->receives.rate};
    if (node_may_blame(node, source))
        pace_add(core, source, &source->sends, received - stripe->received);
}

static bool pace_keeps_up(const core_t *core, const pace_t *pace, double usual)
{
    double due = usual * (double)(sources_now(core) - pace->since) / SLOWER_BY;

    return (double)pace->bytes >= MAX(due, 2 * DIGEST_PIECE) ||
           (pace->rate * SLOWER_BY >= usual && due < SAMPLE_BYTES);
}

static void node_set_slow(core_t *core, node_t *node, pace_t *pace, int64_t memory)
{
    copy_t *copy;
    stripe_t *child;

    pace->slow_until = core->now.steady + memory;
    LIST_FOREACH (copy, &node->copies, of_node) {
        if (!copy->whole)
            copy_unsettle(core, copy);
        LIST_FOREACH (child, &copy->children, of_source)
            copy_unsettle(core, child->copy);
    }
}

static bool stripe_is_slow(const core_t *core, stripe_t *stripe, double usual)
{
    struct speed_check *check = &stripe->check;
    const copy_t *source = stripe->source;
    uint32_t sharing = MAX(stripe->copy->node->fetches * STRIPES, source->node->sending);

    check->from = MIN(check->from, stripe->received);
    check->sharing = MAX(check->sharing, sharing);

    double share = usual * (double)(sources_now(core) - check->since) / check->sharing;
    double offered = (double)copy_progress(source, stripe_index(stripe)) - (double)check->from;
    double due = MIN(share, offered), got = (double)(stripe->received - check->from);

    if (due >= VERDICT_BYTES && (got + DIGEST_PIECE) * SLOWER_BY < due)
        return true;
    if (share >= VERDICT_BYTES && got * SLOWER_BY >= due)
        *check = (struct speed_check){sources_now(core), stripe->received, check->source, sharing};
    return false;
}

static void stripe_blame(core_t *core, stripe_t *stripe, double usual)
{
    node_t *node = stripe->copy->node, *source = stripe->source->node;

    if (pace_is_slow(core, &node->receives) || node_is_slow(core, source))
        return;
    stripe->doubted = source;
    if (!pace_keeps_up(core, &node->receives, usual))
        node_set_slow(core, node, &node->receives, SLOW_RECEIVER_MEMORY);
    else if (node_may_blame(node, source) && !pace_keeps_up(core, &source->sends, usual))
        node_set_slow(core, source, &source->sends, SLOW_SENDER_MEMORY);
}

/* A source that has never served anyone may be out of reach, which is for the fetcher to report. */
void pace_judge(core_t *core, copy_t *copy)
{
    double usual = usual_rate(core, copy->node);

    for (size_t i = 0; i < STRIPES; i++) {
        stripe_t *stripe = &copy->stripes[i];
        const node_t *source = stripe->source ? stripe->source->node : NULL;

        if (source && (source->has_served || !source->worker) &&
            stripe_is_slow(core, stripe, usual)) {
            stripe->check.sharing = 0;
            stripe_blame(core, stripe, usual);
        }
    }
}
