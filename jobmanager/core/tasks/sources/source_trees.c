#include "jobmanager/core/tasks/sources/source_trees.h"
#include "jobmanager/core/tasks/sources/source_pace.h"
#include "jobmanager/core/tasks/sources/source_reach.h"

#define CANDIDATES 16
#define EXCESS_LIMIT 10000

#define FAILURES_LIMIT 4

/* A fetch may be made to wait for a new one while it is this young, or has only this part. */
#define JUST_BEGUN (50 * MILLISECOND)
#define SMALL_PART 8

/* Much of such a file is on its way as soon as it is asked for, and a move would send it twice. */
#define FEW_PIECES (32 * DIGEST_PIECE)

/* Costs, in stripes that a whole copy's port is sending already. */
enum {
    COST_MANAGER = STRIPES, /* its port also has uploads and every worker's messages to carry */
    COST_HOP = 4,
    COST_BOTH_SLOW = 1 << 8,
    COST_OVERLOAD = 1 << 12, /* for each unit of weight */
    COST_OVERLOAD_ABOVE_OTHERS = 4 * COST_OVERLOAD,
    COST_DOUBTED = 2 * COST_OVERLOAD,
    COST_BEHIND = 3 * COST_OVERLOAD,
    COST_HELD_UP = 1 << 20, /* by a source that is slow, or far behind */
    UNUSABLE = INT32_MAX,
};

typedef struct {
    copy_t *source;
    int32_t cost;
} choice_t;

/* Hops from a complete stripe. -1 if the way breaks off or leads through `avoided`. */
static int32_t depth_of(const copy_t *copy, size_t index, const copy_t *avoided)
{
    int32_t depth = 0;

    for (; copy && copy != avoided; copy = copy->stripes[index].source, depth++)
        if (copy_has_stripe(copy, index))
            return depth;
    return -1;
}

static uint32_t weight_on(const core_t *core, const stripe_t *stripe, const copy_t *source)
{
    bool takes_little = pace_is_slow(core, &stripe->copy->node->receives);

    return takes_little && !node_is_slow(core, source->node) ? 1 : STRIPE_WEIGHT;
}

static bool stripe_feeds_others(const stripe_t *stripe, const copy_t *than)
{
    const stripe_t *child;

    LIST_FOREACH (child, &stripe->copy->children, of_source)
        if (stripe_index(child) == stripe_index(stripe) && child->copy != than)
            return true;
    return false;
}

/* A crowded source slows all that lies below it. So a stripe that feeds others crowds one that has
 * only leaves, and one of those then moves on, as a leaf can go anywhere. */
static int32_t overload_cost(const core_t *core, const stripe_t *stripe, const copy_t *source)
{
    int32_t excess = (int32_t)(source->weight + weight_on(core, stripe, source) - PORT_WEIGHT);
    const stripe_t *child = LIST_FIRST(&source->children);
    int32_t each = COST_OVERLOAD;

    if (excess <= 0)
        return 0;
    for (int i = 0; child && i < 2 * STRIPES; i++, child = LIST_NEXT(child, of_source))
        each = stripe_feeds_others(child, NULL) ? COST_OVERLOAD_ABOVE_OTHERS : each;
    return MIN(excess, EXCESS_LIMIT) * each;
}

static int32_t lag_cost(const stripe_t *stripe, const copy_t *source)
{
    uint64_t quarter = source->file->size / STRIPES / 4;
    uint64_t progress = copy_progress(source, stripe_index(stripe));
    uint64_t lag = stripe->received - MIN(progress, stripe->received);

    return lag > 2 * quarter ? COST_HELD_UP : lag > quarter ? COST_BEHIND : 0;
}

static int32_t source_cost(const core_t *core, const stripe_t *stripe, const copy_t *source)
{
    const copy_t *copy = stripe->copy;
    const node_t *node = source->node;

    if (source->damaged || (node->worker && !reach_allows(core, copy->node, node)))
        return UNUSABLE;

    int32_t depth = depth_of(source, stripe_index(stripe), copy);
    int32_t cost = overload_cost(core, stripe, source) + lag_cost(stripe, source);

    if (depth < 0)
        return UNUSABLE;
    if (pace_is_slow(core, &node->sends))
        cost += COST_HELD_UP;
    else if (pace_is_slow(core, &node->receives))
        cost += pace_is_slow(core, &copy->node->receives) ? COST_BOTH_SLOW : COST_HELD_UP;
    if (node == stripe->doubted && node->worker)
        cost += COST_DOUBTED;
    if (depth > 0)
        return cost + COST_HOP * (1 + depth);
    return cost + (int32_t)MIN(node->sending, COST_BOTH_SLOW) + (node->worker ? 0 : COST_MANAGER);
}

static void choice_offer(const core_t *core, const stripe_t *stripe, copy_t *source, choice_t *best)
{
    int32_t cost = source_cost(core, stripe, source);

    if (cost < best->cost)
        *best = (choice_t){source, cost};
}

/* Those that were looked at go to the back, so that all get their turn. */
static void workers_offer(const core_t *core, const stripe_t *stripe, choice_t *best)
{
    file_copies_t *file = stripe->copy->file;
    copy_t *copy, *last = TAILQ_LAST(&file->open, copy_queue);

    for (int i = 0; last && i < CANDIDATES; i++) {
        copy = TAILQ_FIRST(&file->open);
        choice_offer(core, stripe, copy, best);
        TAILQ_REMOVE(&file->open, copy, in_open);
        TAILQ_INSERT_TAIL(&file->open, copy, in_open);
        last = copy == last ? NULL : last;
    }
    last = best->cost < COST_OVERLOAD ? NULL : TAILQ_LAST(&file->copies, copy_queue);
    for (int i = 0; last && i < CANDIDATES; i++) {
        copy = TAILQ_FIRST(&file->copies);
        choice_offer(core, stripe, copy, best);
        TAILQ_REMOVE(&file->copies, copy, in_file);
        TAILQ_INSERT_TAIL(&file->copies, copy, in_file);
        last = copy == last ? NULL : last;
    }
}

static bool workers_are_worth_trying(const copy_t *copy, bool on_manager)
{
    uint64_t size = copy->file->size;

    return copy->failures < FAILURES_LIMIT && !(on_manager && size && size <= SMALL_FILE);
}

/* A stripe leaves the source that it has only for one that lets it go faster. */
static void stripe_place(core_t *core, stripe_t *stripe, bool on_manager)
{
    copy_t *copy = stripe->copy, *present = stripe->source;
    choice_t best = {NULL, UNUSABLE};

    stripe_detach(stripe);
    if (present && (on_manager || present->node->worker))
        choice_offer(core, stripe, present, &best);
    if (best.source)
        best.cost -= best.cost % COST_OVERLOAD;
    if (best.cost > 0 && workers_are_worth_trying(copy, on_manager))
        workers_offer(core, stripe, &best);
    if (best.cost > 0 && on_manager)
        choice_offer(core, stripe, &copy->file->on_manager, &best);
    if (!best.source)
        return;
    stripe_attach(core, stripe, best.source, weight_on(core, stripe, best.source));
    if (best.source->whole && best.source->node->worker)
        copy_renew(core, best.source);
}

static bool stripe_may_move(const core_t *core, const stripe_t *stripe)
{
    const copy_t *copy = stripe->copy;

    if (copy->file->size < FEW_PIECES && stripe->source->whole)
        return false;
    return sources_now(core) - copy->began_at < JUST_BEGUN ||
           (copy->heard_at - copy->began_at > JUST_BEGUN &&
            stripe->received < copy->file->size / STRIPES / SMALL_PART);
}

/* The queue is in about the order of depth, since a leaf that moves down goes to its back. */
static stripe_t *shallow_leaf(const core_t *core, const copy_t *copy, size_t index)
{
    stripe_t *leaf;

    while ((leaf = TAILQ_FIRST(&copy->file->leaves[index])) &&
           (!leaf->source || stripe_feeds_others(leaf, copy) || !stripe_may_move(core, leaf)))
        stripe_set_leaf(leaf, false);
    return leaf;
}

/* How many hops the stripe would rise by taking that leaf's place. */
static int32_t hops_gained(const core_t *core, const stripe_t *stripe, const stripe_t *leaf)
{
    const copy_t *copy = stripe->copy;
    size_t index = stripe_index(stripe);
    int32_t depth = leaf && stripe->source ? depth_of(leaf->copy, index, copy) : -1;

    if (depth < 0 || !reach_allows(core, leaf->copy->node, copy->node) ||
        source_cost(core, stripe, leaf->source) >= COST_HELD_UP)
        return 0;
    return depth_of(copy, index, NULL) - depth;
}

/* Each fetch brings as much room as it takes, so new ones that only took what is free would form a
 * chain. So in one stripe a new fetch takes the place of a leaf nearer the root, and feeds it. */
static void copy_rise(core_t *core, copy_t *copy)
{
    stripe_t *rising = NULL, *displaced = NULL;
    int32_t most = 0;

    for (size_t i = 0; i < STRIPES && !node_is_slow(core, copy->node); i++) {
        stripe_t *leaf = shallow_leaf(core, copy, i);
        int32_t gain = hops_gained(core, &copy->stripes[i], leaf);

        if (gain > 0 && gain >= most) {
            most = gain;
            rising = &copy->stripes[i];
            displaced = leaf;
        }
    }
    for (size_t i = 0; i < STRIPES; i++)
        stripe_set_leaf(&copy->stripes[i], &copy->stripes[i] != rising);
    if (!rising)
        return;

    copy_t *source = displaced->source;

    stripe_detach(rising);
    stripe_detach(displaced);
    stripe_attach(core, rising, source, weight_on(core, rising, source));
    stripe_attach(core, displaced, copy, weight_on(core, displaced, copy));
    stripe_set_leaf(displaced, true);
    copy_unsettle(core, displaced->copy);
}

bool trees_place(core_t *core, copy_t *copy, bool on_manager)
{
    bool placed = true;

    for (size_t i = 0; i < STRIPES; i++) {
        if (copy_has_stripe(copy, i)) {
            stripe_detach(&copy->stripes[i]);
        } else {
            stripe_place(core, &copy->stripes[i], on_manager);
            placed &= copy->stripes[i].source != NULL;
        }
    }
    if (placed && !copy->placed)
        copy_rise(core, copy);
    copy->placed |= placed;
    return placed;
}
