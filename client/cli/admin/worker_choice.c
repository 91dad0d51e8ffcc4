#include "client/cli/admin/worker_choice.h"

#include "client/cli/output/report.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

typedef enum {
    LEFT_OUT,
    MATCHED,
    NAMED
} mark_t;

static bool is_callers(const jm_cluster_report_t *cluster, const jm_worker_t *worker)
{
    return cluster->role == JM_ROLE_ADMIN || strcmp(worker->user, cluster->user) == 0;
}

static bool has_label(const jm_worker_t *worker, const char *label)
{
    for (size_t i = 0; i < worker->node.labels.count; i++)
        if (strcmp(worker->node.labels.at[i], label) == 0)
            return true;
    return false;
}

static bool matches(arena_t *arena, const jm_worker_t *worker, const char *word)
{
    const char *name = strchr(word, '/') ? report_worker_name(arena, worker) : worker->node.name;

    return has_label(worker, word) || fnmatch(word, name, 0) == 0;
}

static bool is_a_name(arena_t *arena, const jm_cluster_report_t *cluster, const char *word)
{
    for (size_t i = 0; i < cluster->worker_count; i++) {
        const jm_worker_t *worker = &cluster->workers[i];

        /* Or a user could catch an admin's orders by naming a worker like a pattern or a label. */
        bool is_plain = !*worker->user || strcmp(worker->user, cluster->user) == 0;

        if (strcmp(is_plain && !strchr(word, '/') ? worker->node.name
                                                  : report_worker_name(arena, worker),
                   word) == 0)
            return true;
    }
    return false;
}

/* The manager says which of several namesakes is meant, or why none is. */
static void mark_named(invocation_t *invocation, const jm_cluster_report_t *cluster,
                       const char *name, mark_t *marks)
{
    jm_cluster_report_t *one;

    must(jm_get_worker_report(invocation->jm, name, &one));
    for (size_t i = 0; i < cluster->worker_count; i++)
        if (report_is_same_worker(&cluster->workers[i], one->workers))
            marks[i] = NAMED;
    jm_report_free(one);
}

static void mark_word(invocation_t *invocation, const jm_cluster_report_t *cluster,
                      const char *word, mark_t *marks)
{
    bool is_pattern = strpbrk(word, "*?["), any = false;
    bool is_name = is_a_name(&invocation->arena, cluster, word);

    for (size_t i = 0; !is_name && i < cluster->worker_count; i++) {
        const jm_worker_t *worker = &cluster->workers[i];

        if (is_callers(cluster, worker) &&
            (is_pattern ? matches(&invocation->arena, worker, word) : has_label(worker, word))) {
            marks[i] = MAX(marks[i], MATCHED);
            any = true;
        }
    }
    if (!any && is_pattern && !is_name)
        console_fail(JM_INVALID, "no worker%s matches '%s': see 'jm workers'",
                     cluster->role == JM_ROLE_ADMIN ? "" : " of your own", word);
    if (!any)
        mark_named(invocation, cluster, word, marks);
}

static int name_order(const void *one, const void *other)
{
    return strverscmp(((const chosen_t *)one)->name, ((const chosen_t *)other)->name);
}

choice_t workers_choose(invocation_t *invocation, const jm_cluster_report_t *cluster)
{
    mark_t *marks = arena_alloc(&invocation->arena, cluster->worker_count * sizeof *marks);
    const char *label = invocation_flag(invocation, "label");
    choice_t choice = {0};

    for (size_t i = 0; i < cluster->worker_count; i++)
        marks[i] = invocation->operands.count == 1 && is_callers(cluster, &cluster->workers[i])
                       ? MATCHED
                       : LEFT_OUT;
    for (size_t i = 1; i < invocation->operands.count; i++)
        mark_word(invocation, cluster, invocation->operands.at[i], marks);
    for (size_t i = 0; i < cluster->worker_count; i++) {
        const jm_worker_t *worker = &cluster->workers[i];

        if (marks[i] != LEFT_OUT && (!label || has_label(worker, label)))
            VECTOR_PUSH(choice, (chosen_t){report_worker_name(&invocation->arena, worker),
                                           marks[i] == NAMED, *worker});
    }
    if (choice.count == 0)
        console_fail(JM_INVALID, "there is no worker%s%s: see 'jm workers'",
                     cluster->role == JM_ROLE_ADMIN ? "" : " of your own",
                     label ? " with that label" : "");
    qsort(choice.at, choice.count, sizeof *choice.at, name_order);
    return choice;
}

void choice_refresh(choice_t *choice, const jm_cluster_report_t *cluster)
{
    arena_t arena = {0};

    for (size_t i = 0; i < choice->count; i++)
        choice->at[i].now = (jm_worker_t){.node = {.name = "", .state = "forgotten"}, .why = ""};
    for (size_t i = 0; i < cluster->worker_count; i++) {
        chosen_t probe = {.name = report_worker_name(&arena, &cluster->workers[i])};
        chosen_t *chosen = bsearch(&probe, choice->at, choice->count, sizeof probe, name_order);

        if (chosen)
            chosen->now = cluster->workers[i];
    }
    arena_clear(&arena);
}
