#include "jobmanager/core/state/sources.h"

#include <stdlib.h>
#include <string.h>

#define WHOLE_COPIES_LIMIT 50000U
#define RESUMED_AFTER (50 * MILLISECOND)

static int name_order(const file_name_t *a, const file_name_t *b)
{
    return memcmp(a, b, offsetof(file_name_t, owner));
}

static int file_order(const file_copies_t *a, const file_copies_t *b)
{
    return name_order(&a->name, &b->name) ?: ORDER(a->name.owner, b->name.owner);
}

static int copy_order(const copy_t *a, const copy_t *b)
{
    return ORDER(node_id(a->node), node_id(b->node));
}

/* NOLINTBEGIN: the library's own code */
#ifdef __clang_analyzer__
RB_PROTOTYPE(file_tree, file_copies, entry, )
RB_PROTOTYPE(copy_tree, copy, by_node, )
#else
RB_GENERATE_INTERNAL(file_tree, file_copies, entry, file_order, __attribute__((unused)) static)
RB_GENERATE_INTERNAL(copy_tree, copy, by_node, copy_order, __attribute__((unused)) static)
#endif
/* NOLINTEND */

void sources_new(core_t *core)
{
    sources_t *sources = core->sources = mem_zeroed(sizeof *sources);

    TAILQ_INIT(&sources->fetching);
    TAILQ_INIT(&sources->whole);
    TAILQ_INIT(&sources->unsettled);
}

void sources_free(core_t *core)
{
    sources_t *sources = core->sources;

    alarm_clear(core, &sources->silence);
    while (!TAILQ_EMPTY(&sources->fetching) || !TAILQ_EMPTY(&sources->whole))
        copy_remove(core, TAILQ_FIRST(&sources->fetching) ?: TAILQ_FIRST(&sources->whole));
    for (size_t i = 0; i < sources->nodes.count; i++) {
        free(sources->nodes.at[i] ? sources->nodes.at[i]->address : NULL);
        free(sources->nodes.at[i]);
    }
    free(sources->nodes.at);
    free(sources);
}

node_t *node_of(core_t *core, const worker_t *worker)
{
    sources_t *sources = core->sources;

    while (sources->nodes.count <= worker->row.id)
        VECTOR_PUSH(sources->nodes, NULL);

    node_t **node = &sources->nodes.at[worker->row.id];

    if (!*node)
        *node = mem_copy(&(node_t){.worker = (worker_t *)worker}, sizeof **node);
    return *node;
}

void sources_on_session_end(core_t *core, const worker_t *worker)
{
    copy_t *copy, *next;

    LIST_FOREACH_SAFE (copy, &node_of(core, worker)->copies, of_node, next)
        copy_remove(core, copy);
}

bool file_names_match(const file_name_t *a, const file_name_t *b)
{
    return name_order(a, b) == 0;
}

file_copies_t *file_copies_from(core_t *core, const file_name_t *name)
{
    return RB_NFIND(file_tree, &core->sources->files, &(file_copies_t){.name = *name});
}

file_copies_t *file_copies_find(core_t *core, const file_name_t *name)
{
    return RB_FIND(file_tree, &core->sources->files, &(file_copies_t){.name = *name});
}

static file_copies_t *file_copies_add(core_t *core, const file_name_t *name)
{
    file_copies_t *file = mem_zeroed(sizeof *file);

    file->name = *name;
    file->on_manager = (copy_t){.file = file, .node = &core->sources->manager, .whole = true};
    TAILQ_INIT(&file->copies);
    TAILQ_INIT(&file->open);
    for (size_t i = 0; i < STRIPES; i++)
        TAILQ_INIT(&file->leaves[i]);
    RB_INSERT(file_tree, &core->sources->files, file);
    return file;
}

copy_t *copy_find(file_copies_t *file, const node_t *node)
{
    return file ? RB_FIND(copy_tree, &file->by_node, &(copy_t){.node = (node_t *)node}) : NULL;
}

static bool worker_has_file(core_t *core, const worker_t *worker, file_name_t name)
{
    const copy_t *copy = copy_find(file_copies_find(core, &name), node_of(core, worker));

    return copy && copy->whole && !copy->damaged;
}

bool worker_has_stream(core_t *core, const worker_t *worker, const job_t *job, uint32_t task,
                       uint32_t attempt, Pb__Stream stream)
{
    return worker_has_file(core, worker,
                           (file_name_t){.job = job->row.id, task, attempt, stream, job->owner});
}

void sources_on_held_change(core_t *core, const job_t *job, const held_row_t *row)
{
    file_copies_t *file = file_copies_find(
        core, &(file_name_t){.job = job->row.id, row->task, row->attempt, row->stream, job->owner});
    copy_t *copy;

    if (!file)
        return;
    TAILQ_FOREACH (copy, &file->copies, in_file)
        if (!copy->whole)
            copy_unsettle(core, copy);
}

bool worker_is_transferring(core_t *core, const worker_t *worker)
{
    const node_t *node = node_of(core, worker);

    return node->fetches || node->sending;
}

static void copy_set_open(copy_t *copy, bool open)
{
    if (open && !copy->open)
        TAILQ_INSERT_HEAD(&copy->file->open, copy, in_open);
    else if (!open && copy->open)
        TAILQ_REMOVE(&copy->file->open, copy, in_open);
    copy->open = open;
}

static void copy_set_weight(copy_t *copy, uint32_t weight)
{
    copy->weight = weight;
    copy_set_open(copy, copy->node->address && weight < PORT_WEIGHT);
}

void stripe_set_leaf(stripe_t *stripe, bool among_leaves)
{
    file_copies_t *file = stripe->copy->file;

    if (stripe->among_leaves)
        TAILQ_REMOVE(&file->leaves[stripe_index(stripe)], stripe, in_leaves);
    if (among_leaves)
        TAILQ_INSERT_TAIL(&file->leaves[stripe_index(stripe)], stripe, in_leaves);
    stripe->among_leaves = among_leaves;
}

/* Time in which a port had nothing to do says nothing of its speed. */
static void pace_resume(const core_t *core, pace_t *pace)
{
    if (sources_now(core) - pace->busy_at > RESUMED_AFTER)
        *pace = (pace_t){.since = sources_now(core), .slow_until = pace->slow_until};
}

void stripe_attach(const core_t *core, stripe_t *stripe, copy_t *source, uint32_t weight)
{
    if (!source->node->sending)
        pace_resume(core, &source->node->sends);
    if (!stripe->check.sharing || stripe->check.source != node_id(source->node))
        stripe->check =
            (struct speed_check){sources_now(core), stripe->received, node_id(source->node), 1};
    stripe->source = source;
    stripe->weight = weight;
    LIST_INSERT_HEAD(&source->children, stripe, of_source);
    source->node->sending++;
    copy_set_weight(source, source->weight + weight);
}

void stripe_detach(stripe_t *stripe)
{
    copy_t *source = stripe->source;

    if (!source)
        return;
    stripe->source = NULL;
    LIST_REMOVE(stripe, of_source);
    source->node->sending--;
    copy_set_weight(source, source->weight - stripe->weight);
}

static struct copy_queue *copy_age_queue(core_t *core, const copy_t *copy)
{
    return copy->whole ? &core->sources->whole : &core->sources->fetching;
}

static void copy_count_in(core_t *core, copy_t *copy)
{
    TAILQ_INSERT_TAIL(copy_age_queue(core, copy), copy, by_age);
    core->sources->whole_count += copy->whole;
    copy->node->fetches += !copy->whole;
    copy->heard_at = sources_now(core);
}

static void copy_count_out(core_t *core, copy_t *copy)
{
    TAILQ_REMOVE(copy_age_queue(core, copy), copy, by_age);
    core->sources->whole_count -= copy->whole;
    copy->node->fetches -= !copy->whole;
}

void copy_renew(core_t *core, copy_t *copy)
{
    copy_count_out(core, copy);
    copy_count_in(core, copy);
}

copy_t *copy_add(core_t *core, const file_name_t *name, node_t *node)
{
    file_copies_t *file = file_copies_find(core, name) ?: file_copies_add(core, name);
    copy_t *copy = mem_zeroed(sizeof *copy);

    if (!node->fetches)
        pace_resume(core, &node->receives);
    copy->file = file;
    copy->node = node;
    copy->began_at = sources_now(core);
    for (size_t i = 0; i < STRIPES; i++)
        copy->stripes[i].copy = copy;
    RB_INSERT(copy_tree, &file->by_node, copy);
    TAILQ_INSERT_TAIL(&file->copies, copy, in_file);
    LIST_INSERT_HEAD(&node->copies, copy, of_node);
    copy_count_in(core, copy);
    copy_set_weight(copy, 0);
    return copy;
}

static void copy_stop_fetching(core_t *core, copy_t *copy)
{
    for (size_t i = 0; i < STRIPES; i++) {
        stripe_detach(&copy->stripes[i]);
        stripe_set_leaf(&copy->stripes[i], false);
    }
    if (copy->unsettled)
        TAILQ_REMOVE(&core->sources->unsettled, copy, in_unsettled);
    copy->unsettled = false;
}

void copy_set_whole(core_t *core, copy_t *copy)
{
    copy_stop_fetching(core, copy);
    copy_count_out(core, copy);
    copy->whole = true;
    copy_count_in(core, copy);
}

void copy_unsettle(core_t *core, copy_t *copy)
{
    if (!copy->unsettled)
        TAILQ_INSERT_TAIL(&core->sources->unsettled, copy, in_unsettled);
    copy->unsettled = true;
}

void copy_release_children(core_t *core, copy_t *copy)
{
    stripe_t *child, *next;

    LIST_FOREACH_SAFE (child, &copy->children, of_source, next) {
        stripe_detach(child);
        copy_unsettle(core, child->copy);
    }
}

void copy_remove(core_t *core, copy_t *copy)
{
    file_copies_t *file = copy->file;

    copy_release_children(core, copy);
    copy_stop_fetching(core, copy);
    copy_set_open(copy, false);
    copy_count_out(core, copy);
    LIST_REMOVE(copy, of_node);
    TAILQ_REMOVE(&file->copies, copy, in_file);
    free(RB_REMOVE(copy_tree, &file->by_node, copy));
    if (!TAILQ_EMPTY(&file->copies))
        return;
    alarm_clear(core, &file->size_wait);
    free(RB_REMOVE(file_tree, &core->sources->files, file));
}

void copies_trim(core_t *core)
{
    while (core->sources->whole_count > WHOLE_COPIES_LIMIT)
        copy_remove(core, TAILQ_FIRST(&core->sources->whole));
}
