/* A task's files are placed as soon as they have come. What they displace is held until the fetch
 * ends, since a later task may disagree with them, and then they go aside and it comes back. */
#include "client/lib/fetch/placer.h"

#include "client/lib/connection/error.h"
#include "client/lib/fetch/aside.h"
#include "client/lib/fetch/aside_report.h"
#include "common/base/fs.h"
#include "common/files/file_path.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Past this, earlier results go at once, so that a rerun needs no room for two sets. */
#define HELD_RESULTS_LIMIT GIB

struct placer {
    fetch_t *fetch;
    result_names_t names;
    VECTOR(delivery_t *) deliveries;
    uint64_t held_bytes;
    aside_report_t said;
};

placer_t *placer_new(fetch_t *fetch)
{
    placer_t *self = mem_zeroed(sizeof *self);

    self->fetch = fetch;
    return self;
}

/* Last, and from the inside out, since filling a folder changes its time and needs its mode. */
static bool folders_stamp(fetch_t *fetch, const delivery_t *delivery)
{
    target_relock(&fetch->target);
    for (size_t i = delivery->count; i-- > 0;) {
        const result_file_t *each = &delivery->files[i];
        bool is_stamped = each->placed && each->plan > PLAN_FOUND;
        const char *path = each->aside ?: is_stamped ? each->at : NULL;

        if (path && result_file_is(each, PB__FILE_ENTRY__KIND__FOLDER) &&
            !(target_set_time(&fetch->target, path, each->modified) &&
              target_set_folder_mode(&fetch->target, path, each->mode)))
            return fetch_refuse_unwritten(fetch, each, path);
    }
    return true;
}

static bool delivery_set_aside(fetch_t *fetch, delivery_t *delivery)
{
    return aside_put_task(fetch, delivery) && folders_stamp(fetch, delivery);
}

/* Under a folder that is the user's link, ".." is not what it was for the task. */
static bool link_anchor(fetch_t *fetch, result_file_t *link)
{
    arena_t *arena = &fetch->arena;
    const char *folder =
        file_path_folder(arena, target_absolute(&fetch->target, arena, link->path));
    const char *plain = file_path_resolve(arena, "", folder);
    const char *wanted = plain ? file_path_resolve(arena, plain, link->text) : NULL;
    char *existing = arena_format(arena, "/%s", plain ?: "");
    const char *real;

    while (!(real = target_real(&fetch->target, arena, existing)) && *existing)
        existing[file_path_folder_length(existing)] = '\0';
    if (!wanted || !real || strcmp(real, existing) == 0)
        return true;
    link->text = arena_format(arena, "/%s", wanted);
    link->content.digest = digest_of(link->text, strlen(link->text));
    part_discard(&fetch->parts, &link->part);
    return part_make_link(&fetch->parts, fetch_folder_near(fetch, arena, link->path), link->text,
                          &link->part) ||
           fetch_refuse_unwritten(fetch, link, link->name);
}

static bool links_anchor(fetch_t *fetch, delivery_t *delivery)
{
    for (result_file_t *each = delivery->files; each < delivery->files + delivery->count; each++)
        if (each->was_absolute && each->path && result_file_is(each, PB__FILE_ENTRY__KIND__LINK) &&
            strncmp(each->text, "..", 2) == 0 && !link_anchor(fetch, each))
            return false;
    return true;
}

/* The user may have written it since, or this very task, through a link with another name. */
static bool occupant_is_as_seen(const fetch_t *fetch, const result_file_t *file)
{
    struct stat status;
    bool exists = target_stat(&fetch->target, file->at, &status);

    errno = EEXIST;
    return exists && status.st_ino == file->seen_inode &&
           fs_nanoseconds(status.st_mtim) == file->seen_modified;
}

static bool occupant_displace(fetch_t *fetch, result_file_t *file)
{
    version_t *version = file->version;
    const char *place = file->plan == PLAN_KEEP
                            ? aside_keep(fetch, file)
                            : parts_displace(&fetch->parts, file->at,
                                             result_file_has_content(file) ? &file->part : NULL);

    if (!place)
        return false;
    version->displaced = place;
    version->kept = file->plan == PLAN_KEEP ? file->why : WHY_NONE;
    if (version->before && version->before->at)
        version->before->at = place;
    return true;
}

static bool result_file_place(fetch_t *fetch, result_file_t *file)
{
    version_t *version = file->version;

    if (!version || file->plan == PLAN_NOTHING || file->plan == PLAN_PRUNE)
        return true;
    if (file->plan >= PLAN_REPLACE &&
        !(occupant_is_as_seen(fetch, file) && occupant_displace(fetch, file)))
        return false;
    version->at = file->at;
    version->is_ours |= file->plan >= PLAN_PLACE ||
                        (result_file_has_content(file) && !(file->flags & MARK_REPLACED));
    if (file->plan == PLAN_FOUND || result_file_is(file, PB__FILE_ENTRY__KIND__REMOVED))
        return true;
    if (result_file_is(file, PB__FILE_ENTRY__KIND__FOLDER))
        return file->plan == PLAN_STAMP || target_make_folder(&fetch->target, file->at) ||
               (errno == EEXIST && target_leads_to_folder(&fetch->target, file->at));
    if (file->plan == PLAN_STAMP)
        return stamping_apply(fetch, file, true);
    return file->plan == PLAN_REPLACE || part_place(&fetch->parts, &file->part, file->at);
}

/* All that can fail without a trace is done before the first name changes. Gives the file that
 * failed, with errno, or NULL. */
static result_file_t *delivery_place(fetch_t *fetch, delivery_t *delivery)
{
    result_file_t *end = delivery->files + delivery->count;

    for (result_file_t *each = delivery->files; each < end; each++)
        if (each->plan >= PLAN_PLACE && result_file_has_content(each) &&
            !stamping_apply(fetch, each, true))
            return each;
    for (result_file_t *each = delivery->files; each < end; each++)
        if ((each->placed = each->version && !each->apart))
            each->version->placed++;
    for (result_file_t *each = delivery->files; each < end; each++)
        if (each->placed && !result_file_place(fetch, each))
            return each;
    for (result_file_t *each = end; each-- > delivery->files;)
        if (each->plan == PLAN_PRUNE)
            unlinkat(fetch->target.fd, each->at, AT_REMOVEDIR);
    return NULL;
}

/* A name that was taken at the last moment is like one that was taken before. */
static bool delivery_fail(fetch_t *fetch, delivery_t *delivery, result_file_t *culprit)
{
    int cause = errno;

    culprit->plan = PLAN_BLOCKED;
    culprit->why = delivery->failed ? WHY_FAILED : WHY_IN_THE_WAY;
    if (cause == EEXIST)
        return delivery_set_aside(fetch, delivery);
    if (culprit->placed)
        delivery_set_aside(fetch, delivery);
    errno = cause;
    return fetch_refuse_unwritten(fetch, culprit, culprit->name);
}

static void held_limit(placer_t *self, const delivery_t *delivery)
{
    for (size_t i = 0; i < delivery->count; i++) {
        const result_file_t *each = &delivery->files[i];
        struct stat status;

        if (each->plan != PLAN_REPLACE || each->is_original || each->version->before ||
            !target_stat(&self->fetch->target, each->version->displaced, &status))
            continue;
        self->held_bytes += (uint64_t)status.st_size;
        if (self->held_bytes > HELD_RESULTS_LIMIT &&
            unlinkat(self->fetch->target.fd, each->version->displaced, 0) == 0)
            each->version->displaced = NULL;
    }
}

/* An earlier fetch, which had not seen the other task, may have given these files their names. */
static void delivery_recognise(fetch_t *fetch, delivery_t *delivery)
{
    result_file_t *end = delivery->files + delivery->count;
    bool is_there = true;

    delivery_plan(fetch, delivery);
    for (result_file_t *each = delivery->files; each < end; each++) {
        is_there &= each->plan <= PLAN_STAMP;
        each->plan = MIN(each->plan, PLAN_FOUND);
    }
    if (!is_there)
        return;
    delivery_place(fetch, delivery);
    for (result_file_t *each = delivery->files; each < end; each++)
        if (each->plan == PLAN_FOUND)
            part_discard(&fetch->parts, &each->part);
}

/* Sets aside one file, with all that is in it. */
static bool result_file_set_apart(fetch_t *fetch, result_file_t *first, bool is_new)
{
    const result_file_t *end = first->delivery->files + first->delivery->count;
    delivery_t branch = {first->delivery->task, first->delivery->failed, .files = first};

    while (first + branch.count < end && first[branch.count].path &&
           file_path_within(first->path, first[branch.count].path))
        branch.count++;
    if (is_new)
        delivery_recognise(fetch, &branch);

    bool put = delivery_set_aside(fetch, &branch);

    for (size_t i = 0; i < branch.count; i++) {
        first[i].apart = true;
        first[i].plan = PLAN_NOTHING;
    }
    return put;
}

/* What tasks disagree on goes aside for each of them. */
static bool delivery_add_versions(placer_t *self, delivery_t *delivery)
{
    result_file_t *end = delivery->files + delivery->count;
    bool going = true;

    for (result_file_t *each = delivery->files; each < end; each++) {
        const version_t *rival =
            each->path ? versions_add(&self->names, &self->fetch->arena, each) : NULL;

        for (result_file_t *giver = rival ? rival->givers : NULL; giver; giver = giver->next_giver)
            if (giver->placed)
                going = result_file_set_apart(self->fetch, giver, false) && going;
    }
    for (result_file_t *each = delivery->files; going && each < end; each++)
        if (!each->apart && each->version && each->version->name->contested)
            going = result_file_set_apart(self->fetch, each, true);
    return going;
}

/* The same where the other task's file came with an earlier fetch. `clear` says whether the rest
 * can be placed. */
static bool delivery_judge(fetch_t *fetch, delivery_t *delivery, bool *clear)
{
    if ((*clear = delivery_plan(fetch, delivery)))
        return true;
    for (result_file_t *each = delivery->files; each < delivery->files + delivery->count; each++)
        if (each->plan == PLAN_BLOCKED && each->why == WHY_CONTESTED &&
            !result_file_set_apart(fetch, each, false))
            return false;
    *clear = delivery_plan(fetch, delivery);
    return true;
}

bool placer_add(placer_t *self, delivery_t *delivery)
{
    fetch_t *fetch = self->fetch;
    bool clear;

    VECTOR_PUSH(self->deliveries, delivery);
    if (!links_anchor(fetch, delivery) || !delivery_add_versions(self, delivery) ||
        !delivery_judge(fetch, delivery, &clear))
        return false;
    if (!clear)
        return delivery_set_aside(fetch, delivery);

    result_file_t *culprit = delivery_place(fetch, delivery);

    if (culprit)
        return delivery_fail(fetch, delivery, culprit);
    held_limit(self, delivery);
    return aside_put_outsiders(fetch, delivery) && folders_stamp(fetch, delivery);
}

void placer_report_news(placer_t *self, const delivery_t *delivery)
{
    aside_report_t report = {0};

    aside_report_add(&report, delivery);
    aside_report_say(&report, self->fetch->jm, &self->said, false);
}

void placer_finish(placer_t **self_at, jm_fetched_t *fetched)
{
    placer_t *self = *self_at;
    aside_report_t report = {0};

    for (size_t i = 0; i < self->deliveries.count; i++)
        aside_report_add(&report, self->deliveries.at[i]);
    aside_report_say(&report, self->fetch->jm, &self->said, true);
    *fetched = report.fetched;
    task_names_close(&self->fetch->names);
    free((void *)self->deliveries.at);
    free(self);
    *self_at = NULL;
}
