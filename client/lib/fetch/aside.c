#include "client/lib/fetch/aside.h"

#include "client/lib/connection/error.h"
#include "common/files/file_path.h"
#include "common/files/results_stream.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#define CHOICES 1000

bool site_refuse_unwritten(const site_t *site, const arrival_t *arrival, const char *path)
{
    return error_set(FAULT_FAILED, "cannot write '%s', from task %u of job %ju, in '%s': %m", path,
                     arrival->delivery->task, (uintmax_t)site->job, site->folder);
}

static bool is_chosen(const arrival_t *arrival, bool only_outsiders)
{
    return !arrival_is(arrival, PB__FILE_ENTRY__KIND__REMOVED) && !arrival->aside &&
           (!only_outsiders || !arrival->path);
}

static const char *task_name(site_t *site, jm_job_t job, uint32_t task)
{
    return task_names_get(&site->names, &site->arena, site->jm, job, task);
}

static const char *place_of(site_t *site, arena_t *arena, const arrival_t *arrival, unsigned choice)
{
    delivery_t *delivery = arrival->delivery;

    if (!delivery->name)
        delivery->name = task_name(site, site->job, delivery->task);
    return result_aside_path(arena, site->job, delivery->name, choice, arrival->name,
                             arrival->outside);
}

static bool choice_has_room(site_t *site, const delivery_t *delivery, bool only_outsiders,
                            unsigned choice)
{
    arena_t arena = {0};
    bool room = true;

    for (size_t i = 0; room && i < delivery->count; i++, arena_clear(&arena)) {
        const arrival_t *arrival = &delivery->arrivals[i];

        if (!is_chosen(arrival, only_outsiders))
            continue;

        const char *place = place_of(site, &arena, arrival, choice);
        struct stat status;

        room = target_reach(&site->target, place, NULL, NULL) &&
               (!target_stat(&site->target, place, &status) ||
                target_matches(&site->target, place, &status, &arrival->content));
    }
    return room;
}

/* Whether no other task's files need it at its name. */
static bool leaves_name(const arrival_t *arrival)
{
    const version_t *version = arrival->version;

    return arrival->landed && version && version->landed == 0 && version->is_ours && arrival->at &&
           strcmp(version->at, arrival->at) == 0;
}

/* For a file or link that has landed. One that the user has since changed or removed is theirs. */
static bool landed_put(site_t *site, arrival_t *arrival, const char *place, bool is_there)
{
    const char *from = arrival->version ? arrival->version->at : NULL;
    bool leaves = leaves_name(arrival);
    struct stat status;

    if (!from || !target_stat(&site->target, from, &status) ||
        !target_matches(&site->target, from, &status, &arrival->content))
        return true;
    arrival->aside = place;
    if (!is_there && leaves && target_move(&site->target, from, place))
        return true;
    return (is_there || (part_make_copy(&site->parts, "", from, &arrival->part) &&
                         part_place(&site->parts, &arrival->part, place))) &&
           (!leaves || unlinkat(site->target.fd, from, 0) == 0);
}

static bool arrival_put(site_t *site, arrival_t *arrival, const char *place)
{
    struct stat status;
    bool is_there = target_stat(&site->target, place, &status);

    errno = EEXIST;
    if (!target_reach(&site->target, place, NULL, NULL))
        return false;
    if (arrival->landed && arrival->path)
        verdict_way_is_open(site, arrival->path);
    if (!arrival->landed && !arrival_copy_same(site, arrival))
        return false;
    if (arrival_has_content(arrival) && arrival->part.fd < 0 && !arrival->part.path)
        return landed_put(site, arrival, place, is_there);
    arrival->aside = place;
    if (!arrival_has_content(arrival))
        return is_there || target_make_folder(&site->target, place);
    return is_there || (stamping_apply(site, arrival, false) &&
                        part_place(&site->parts, &arrival->part, place));
}

/* What it displaced comes back. If that fails, what is kept stays where the user is told it is. */
static void name_give_back(site_t *site, const arrival_t *arrival)
{
    version_t *version = arrival->version;

    if (arrival_is(arrival, PB__FILE_ENTRY__KIND__FOLDER))
        unlinkat(site->target.fd, arrival->at, AT_REMOVEDIR);
    version->at = NULL;
    version->is_ours = false;
    if (!version->displaced || !verdict_way_is_open(site, arrival->path) ||
        !target_move(&site->target, version->displaced, arrival->at))
        return;
    if (version->kept)
        target_prune(&site->target, version->displaced);
    if (version->before && version->before->at)
        version->before->at = arrival->at;
    version->displaced = NULL;
    version->kept = WHY_NONE;
}

static bool delivery_put(site_t *site, delivery_t *delivery, bool only_outsiders)
{
    unsigned choice = 1;

    while (!choice_has_room(site, delivery, only_outsiders, choice)) {
        errno = EEXIST;
        if (++choice > CHOICES)
            return site_refuse_unwritten(site, delivery->arrivals, delivery->arrivals->name);
    }
    for (arrival_t *each = delivery->arrivals; each < delivery->arrivals + delivery->count;
         each++) {
        if (!is_chosen(each, only_outsiders))
            continue;

        const char *place = place_of(site, &site->arena, each, choice);

        if (!arrival_put(site, each, place)) {
            each->aside = NULL;
            return site_refuse_unwritten(site, each, place);
        }
    }
    return true;
}

bool aside_put_outsiders(site_t *site, delivery_t *delivery)
{
    return delivery_put(site, delivery, true);
}

bool aside_put_task(site_t *site, delivery_t *delivery)
{
    for (size_t i = 0; i < delivery->count; i++)
        if (delivery->arrivals[i].landed)
            delivery->arrivals[i].version->landed--;

    bool put = delivery_put(site, delivery, false);

    for (size_t i = delivery->count; i-- > 0;) {
        if (leaves_name(&delivery->arrivals[i]))
            name_give_back(site, &delivery->arrivals[i]);
        delivery->arrivals[i].landed = false;
    }
    return put;
}

/* A failed task's file goes where it would have gone, had its name been taken. */
static const char *kept_place(site_t *site, const arrival_t *arrival, const char *name,
                              unsigned choice)
{
    if (arrival->why != WHY_SUPERSEDED)
        return result_replaced_path(&site->arena, site->job, choice, name, arrival->outside);

    const char *folder = arrival->old_cluster == site->cluster
                             ? task_name(site, arrival->old_job, arrival->old_task)
                             : arena_format(&site->arena, "%u", arrival->old_task);

    return result_aside_path(&site->arena, arrival->old_job, folder, choice, name,
                             arrival->outside);
}

/* With `beside`, in a jm-JOB folder next to it. */
static const char *keep_try(site_t *site, const arrival_t *arrival, bool beside)
{
    int skipped = beside ? (int)(basename(arrival->at) - arrival->at) : 0;

    for (unsigned choice = 1; choice <= CHOICES; choice++) {
        const char *place = arena_format(
            &site->arena, "%.*s%s", skipped, arrival->at,
            kept_place(site, arrival, beside ? arrival->at + skipped : arrival->name, choice));

        errno = EEXIST;
        if (!(beside ? verdict_way_is_open(site, place)
                     : target_reach(&site->target, place, NULL, NULL)))
            continue;
        if (target_move(&site->target, arrival->at, place))
            return place;
        if (errno == EXDEV) {
            target_prune(&site->target, place);
            errno = EXDEV;
        }
        if (errno != EEXIST)
            break;
    }
    return NULL;
}

/* It stays on its own filesystem, which may be the only one with room for it. */
const char *aside_keep(site_t *site, const arrival_t *arrival)
{
    const char *place = keep_try(site, arrival, false);

    return place || errno != EXDEV ? place : keep_try(site, arrival, true);
}
