#include "client/lib/fetch/aside.h"

#include "client/lib/connection/error.h"
#include "common/files/file_path.h"
#include "common/files/results_stream.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#define CHOICES 1000

bool fetch_refuse_unwritten(const fetch_t *fetch, const result_file_t *file, const char *path)
{
    return error_set(FAULT_FAILED, "cannot write '%s', from task %u of job %ju, in '%s': %m", path,
                     file->delivery->task, (uintmax_t)fetch->job, fetch->folder);
}

static bool is_chosen(const result_file_t *file, bool only_outsiders)
{
    return !result_file_is(file, PB__FILE_ENTRY__KIND__REMOVED) && !file->aside &&
           (!only_outsiders || !file->path);
}

static const char *task_name(fetch_t *fetch, jm_job_t job, uint32_t task)
{
    return task_names_get(&fetch->names, &fetch->arena, fetch->jm, job, task);
}

static const char *place_of(fetch_t *fetch, arena_t *arena, const result_file_t *file,
                            unsigned choice)
{
    delivery_t *delivery = file->delivery;

    if (!delivery->name)
        delivery->name = task_name(fetch, fetch->job, delivery->task);
    return result_aside_path(arena, fetch->job, delivery->name, choice, file->name, file->outside);
}

static bool choice_has_room(fetch_t *fetch, const delivery_t *delivery, bool only_outsiders,
                            unsigned choice)
{
    arena_t arena = {0};
    bool room = true;

    for (size_t i = 0; room && i < delivery->count; i++, arena_clear(&arena)) {
        const result_file_t *file = &delivery->files[i];

        if (!is_chosen(file, only_outsiders))
            continue;

        const char *place = place_of(fetch, &arena, file, choice);
        struct stat status;

        room = target_reach(&fetch->target, place, NULL, NULL) &&
               (!target_stat(&fetch->target, place, &status) ||
                target_matches(&fetch->target, place, &status, &file->content));
    }
    return room;
}

/* Whether no other task's files need it at its name. */
static bool leaves_name(const result_file_t *file)
{
    const version_t *version = file->version;

    return file->placed && version && version->placed == 0 && version->is_ours && file->at &&
           strcmp(version->at, file->at) == 0;
}

/* For a file or link that has been placed. One that the user has since changed or removed is
 * theirs. */
static bool placed_put(fetch_t *fetch, result_file_t *file, const char *place, bool is_there)
{
    const char *from = file->version ? file->version->at : NULL;
    bool leaves = leaves_name(file);
    struct stat status;

    if (!from || !target_stat(&fetch->target, from, &status) ||
        !target_matches(&fetch->target, from, &status, &file->content))
        return true;
    file->aside = place;
    if (!is_there && leaves && target_move(&fetch->target, from, place))
        return true;
    return (is_there || (part_make_copy(&fetch->parts, "", from, &file->part) &&
                         part_place(&fetch->parts, &file->part, place))) &&
           (!leaves || unlinkat(fetch->target.fd, from, 0) == 0);
}

static bool result_file_put(fetch_t *fetch, result_file_t *file, const char *place)
{
    struct stat status;
    bool is_there = target_stat(&fetch->target, place, &status);

    errno = EEXIST;
    if (!target_reach(&fetch->target, place, NULL, NULL))
        return false;
    if (file->placed && file->path)
        fetch_can_reach(fetch, file->path);
    if (!file->placed && !result_file_copy_same(fetch, file))
        return false;
    if (result_file_has_content(file) && file->part.fd < 0 && !file->part.path)
        return placed_put(fetch, file, place, is_there);
    file->aside = place;
    if (!result_file_has_content(file))
        return is_there || target_make_folder(&fetch->target, place);
    return is_there ||
           (stamping_apply(fetch, file, false) && part_place(&fetch->parts, &file->part, place));
}

/* What it displaced comes back. If that fails, what is kept stays where the user is told it is. */
static void name_give_back(fetch_t *fetch, const result_file_t *file)
{
    version_t *version = file->version;

    if (result_file_is(file, PB__FILE_ENTRY__KIND__FOLDER))
        unlinkat(fetch->target.fd, file->at, AT_REMOVEDIR);
    version->at = NULL;
    version->is_ours = false;
    if (!version->displaced || !fetch_can_reach(fetch, file->path) ||
        !target_move(&fetch->target, version->displaced, file->at))
        return;
    if (version->kept)
        target_prune(&fetch->target, version->displaced);
    if (version->before && version->before->at)
        version->before->at = file->at;
    version->displaced = NULL;
    version->kept = WHY_NONE;
}

static bool delivery_put(fetch_t *fetch, delivery_t *delivery, bool only_outsiders)
{
    unsigned choice = 1;

    while (!choice_has_room(fetch, delivery, only_outsiders, choice)) {
        errno = EEXIST;
        if (++choice > CHOICES)
            return fetch_refuse_unwritten(fetch, delivery->files, delivery->files->name);
    }
    for (result_file_t *each = delivery->files; each < delivery->files + delivery->count; each++) {
        if (!is_chosen(each, only_outsiders))
            continue;

        const char *place = place_of(fetch, &fetch->arena, each, choice);

        if (!result_file_put(fetch, each, place)) {
            each->aside = NULL;
            return fetch_refuse_unwritten(fetch, each, place);
        }
    }
    return true;
}

bool aside_put_outsiders(fetch_t *fetch, delivery_t *delivery)
{
    return delivery_put(fetch, delivery, true);
}

bool aside_put_task(fetch_t *fetch, delivery_t *delivery)
{
    for (size_t i = 0; i < delivery->count; i++)
        if (delivery->files[i].placed)
            delivery->files[i].version->placed--;

    bool put = delivery_put(fetch, delivery, false);

    for (size_t i = delivery->count; i-- > 0;) {
        if (leaves_name(&delivery->files[i]))
            name_give_back(fetch, &delivery->files[i]);
        delivery->files[i].placed = false;
    }
    return put;
}

/* A failed task's file goes where it would have gone, had its name been taken. */
static const char *kept_place(fetch_t *fetch, const result_file_t *file, const char *name,
                              unsigned choice)
{
    if (file->why != WHY_SUPERSEDED)
        return result_replaced_path(&fetch->arena, fetch->job, choice, name, file->outside);

    const char *folder = file->old_cluster == fetch->cluster
                             ? task_name(fetch, file->old_job, file->old_task)
                             : arena_format(&fetch->arena, "%u", file->old_task);

    return result_aside_path(&fetch->arena, file->old_job, folder, choice, name, file->outside);
}

/* With `beside`, in a jm-JOB folder next to it. */
static const char *keep_try(fetch_t *fetch, const result_file_t *file, bool beside)
{
    int skipped = beside ? (int)(basename(file->at) - file->at) : 0;

    for (unsigned choice = 1; choice <= CHOICES; choice++) {
        const char *place =
            arena_format(&fetch->arena, "%.*s%s", skipped, file->at,
                         kept_place(fetch, file, beside ? file->at + skipped : file->name, choice));

        errno = EEXIST;
        if (!(beside ? fetch_can_reach(fetch, place)
                     : target_reach(&fetch->target, place, NULL, NULL)))
            continue;
        if (target_move(&fetch->target, file->at, place))
            return place;
        if (errno == EXDEV) {
            target_prune(&fetch->target, place);
            errno = EXDEV;
        }
        if (errno != EEXIST)
            break;
    }
    return NULL;
}

/* It stays on its own filesystem, which may be the only one with room for it. */
const char *aside_keep(fetch_t *fetch, const result_file_t *file)
{
    const char *place = keep_try(fetch, file, false);

    return place || errno != EXDEV ? place : keep_try(fetch, file, true);
}
