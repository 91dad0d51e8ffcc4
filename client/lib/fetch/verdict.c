/* Looks at what is at each result's name, and decides what becomes of it. Changes no file. */
#include "client/lib/fetch/delivery.h"
#include "common/base/fs.h"
#include "common/files/file_path.h"
#include "common/files/results_stream.h"

#include <errno.h>
#include <fts.h>
#include <string.h>

typedef struct {
    site_t *site;
    arrival_t *arrival;
    const char *path; /* of what is there */
    struct stat status;
    mark_t mark;
} occupant_t;

/* NULL if the job was given nothing there. */
static const Pb__FileEntry *attached_at(const site_t *site, const char *path)
{
    arena_t arena = {0};
    const char *place = file_path_resolve(&arena, site->manifest.work, path);
    size_t index = place ? manifest_find(&site->manifest, place) : MANIFEST_NONE;

    arena_clear(&arena);
    return index == MANIFEST_NONE ? NULL : site->manifest.entries[index];
}

/* Whether it is the user's own link, and the job was given what it leads to, as `kind`. */
static bool link_stands_for(const site_t *site, const char *path, const struct stat *status,
                            Pb__FileEntry__Kind kind)
{
    const Pb__FileEntry *entry = S_ISLNK(status->st_mode) ? attached_at(site, path) : NULL;
    mark_t mark;

    return entry && entry->kind == kind && !mark_read(&site->target, path, status, &mark);
}

static bool link_stands_for_folder(void *site, const char *path, const struct stat *status)
{
    return link_stands_for(site, path, status, PB__FILE_ENTRY__KIND__FOLDER);
}

bool verdict_way_is_open(site_t *site, const char *path)
{
    return target_reach(&site->target, path, link_stands_for_folder, site);
}

/* Where a file for `path` is written: through the user's link, if the job was given that file. */
static const char *file_place(site_t *site, arena_t *arena, const char *path,
                              const struct stat *status)
{
    const char *real = link_stands_for(site, path, status, PB__FILE_ENTRY__KIND__FILE)
                           ? target_real(&site->target, arena, path)
                           : NULL;

    if (real)
        target_unlock(&site->target, file_path_folder(arena, real));
    return real ?: path;
}

const char *verdict_folder_near(site_t *site, arena_t *arena, const char *path)
{
    char *folder = file_path_folder(arena, path);
    struct stat status;

    while (*folder && !(attached_at(site, folder) && target_leads_to_folder(&site->target, folder)))
        folder[file_path_folder_length(folder)] = '\0';
    if (*folder && !verdict_way_is_open(site, path))
        return "";

    const char *place = attached_at(site, path) && target_stat(&site->target, path, &status)
                            ? file_place(site, arena, path, &status)
                            : path;

    return place == path ? folder : file_path_folder(arena, place);
}

static plan_t because(const occupant_t *self, plan_t plan, why_t why)
{
    self->arrival->why = why;
    return plan;
}

static bool holds(const occupant_t *self, const digest_t *digest)
{
    return target_holds(&self->site->target, self->path, &self->status, digest);
}

static bool is_unchanged_result(occupant_t *self)
{
    return mark_read(&self->site->target, self->path, &self->status, &self->mark) &&
           ((self->mark.flags & MARK_BY_SIZE) || holds(self, &self->mark.digest));
}

/* What a task was given is as old as its job, even if the task is younger. */
static bool changed_after_submit(const occupant_t *self)
{
    int64_t changed = fs_nanoseconds(self->status.st_ctim);

    return changed > self->site->submitted &&
           (self->arrival->was_given ||
            changed > result_times_task_submitted(self->site, self->arrival->delivery));
}

static bool is_of_this_job(const occupant_t *self)
{
    return self->mark.job == self->site->job && self->mark.cluster == self->site->cluster;
}

static bool is_of_earlier_job(const occupant_t *self)
{
    const site_t *site = self->site;

    if (is_of_this_job(self))
        return false;
    if (self->mark.cluster == site->cluster ? self->mark.job < site->job
                                            : self->mark.submitted < site->submitted)
        return true;

    /* An open job's task may be younger than a later job. */
    return fs_nanoseconds(self->status.st_ctim) > site->submitted && !changed_after_submit(self);
}

/* Whether the task started with this very result. */
static bool was_given_result(const occupant_t *self)
{
    return self->arrival->was_given &&
           memcmp(&self->arrival->given, &self->mark.digest, DIGEST_SIZE) == 0;
}

/* Whether the task started with what was attached at that name, or else with nothing. */
static bool starts_afresh(const site_t *site, const arrival_t *arrival)
{
    const Pb__FileEntry *entry = arrival->was_given ? attached_at(site, arrival->path) : NULL;
    digest_t attached = entry ? result_identity(entry) : (digest_t){0};

    return memcmp(&attached, &arrival->given, DIGEST_SIZE) == 0;
}

/* Whether it is what the task started with, or what was attached. */
static bool is_original(const occupant_t *self)
{
    const arrival_t *arrival = self->arrival;
    const Pb__FileEntry *entry = attached_at(self->site, arrival->path);
    digest_t attached = entry ? result_identity(entry) : arrival->given;

    return (arrival->was_given && holds(self, &arrival->given)) ||
           (memcmp(&attached, &arrival->given, DIGEST_SIZE) != 0 && holds(self, &attached));
}

static plan_t same_plan(occupant_t *self)
{
    arrival_t *arrival = self->arrival;
    const mark_t *mark = &self->mark;

    if (!mark_read(&self->site->target, self->path, &self->status, &self->mark) ||
        !((mark->flags & MARK_BY_SIZE) ||
          memcmp(&mark->digest, &arrival->content.digest, DIGEST_SIZE) == 0)) {
        arrival->flags = MARK_ORIGINAL | MARK_REPLACED;
        return arrival->delivery->failed || changed_after_submit(self) ? PLAN_FOUND : PLAN_STAMP;
    }
    arrival->flags = (mark->flags & (MARK_ORIGINAL | MARK_REPLACED)) |
                     (is_of_this_job(self) ? 0 : MARK_REPLACED);
    if (arrival->delivery->failed)
        return PLAN_FOUND;

    bool ran_later = is_of_this_job(self) && mark->task != arrival->delivery->task &&
                     (arrival->modified > fs_nanoseconds(self->status.st_mtim) ||
                      (was_given_result(self) && mark->task < arrival->delivery->task));

    return ran_later || (mark->flags & MARK_FAILED) || is_of_earlier_job(self) ? PLAN_STAMP
                                                                               : PLAN_FOUND;
}

static plan_t result_plan(const occupant_t *self)
{
    arrival_t *arrival = self->arrival;
    const mark_t *mark = &self->mark;

    if (mark->flags & MARK_FAILED) {
        arrival->old_job = mark->job;
        arrival->old_cluster = mark->cluster;
        arrival->old_task = mark->task;
        return because(self, PLAN_KEEP, WHY_SUPERSEDED);
    }
    if (is_of_earlier_job(self))
        return (mark->flags & MARK_ORIGINAL) && !was_given_result(self)
                   ? because(self, PLAN_KEEP, WHY_REPLACED)
                   : PLAN_REPLACE;
    if ((mark->flags & MARK_CARRIED_ON) && arrival_has_content(arrival) &&
        mark->given == mark_abridge(&arrival->content.digest) &&
        (!is_of_this_job(self) || mark->task > arrival->delivery->task))
        return PLAN_NOTHING;
    if (!is_of_this_job(self))
        return because(self, PLAN_BLOCKED, WHY_OLDER);
    return was_given_result(self) ? PLAN_REPLACE : because(self, PLAN_BLOCKED, WHY_CONTESTED);
}

static plan_t user_file_plan(const occupant_t *self)
{
    return changed_after_submit(self) ? because(self, PLAN_BLOCKED, WHY_IN_THE_WAY)
                                      : because(self, PLAN_KEEP, WHY_REPLACED);
}

/* For one thing in a folder that a file or link is to replace. */
static plan_t member_plan(occupant_t *self)
{
    if (!is_unchanged_result(self))
        return user_file_plan(self);
    if (is_of_earlier_job(self) && !(self->mark.flags & (MARK_FAILED | MARK_ORIGINAL)))
        return PLAN_REPLACE;
    return is_of_earlier_job(self) || (is_of_this_job(self) && self->arrival->was_given)
               ? because(self, PLAN_KEEP, WHY_REPLACED)
               : because(self, PLAN_BLOCKED, is_of_this_job(self) ? WHY_CONTESTED : WHY_OLDER);
}

/* A folder fares as the most precious thing in it. */
static plan_t folder_plan(const occupant_t *self)
{
    char *roots[] = {target_absolute(&self->site->target, &self->site->arena, self->path), NULL};
    FTS *walk = fts_open(roots, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    plan_t worst = walk ? PLAN_REPLACE : because(self, PLAN_BLOCKED, WHY_IN_THE_WAY);

    for (const FTSENT *found; worst != PLAN_BLOCKED && (found = fts_read(walk));) {
        occupant_t member = {self->site, self->arrival, .path = found->fts_path};
        plan_t plan = PLAN_REPLACE;

        if (found->fts_info == FTS_DNR ||
            !target_stat(&self->site->target, member.path, &member.status))
            plan = because(self, PLAN_KEEP, WHY_REPLACED);
        else if (!S_ISDIR(member.status.st_mode))
            plan = member_plan(&member);
        worst = MAX(worst, plan);
    }
    if (walk)
        fts_close(walk);
    return worst;
}

/* Only what the task had is removed, and it is kept. */
static plan_t removal_plan(occupant_t *self)
{
    bool had_it;

    if (S_ISDIR(self->status.st_mode))
        return PLAN_PRUNE;
    if (is_unchanged_result(self))
        had_it = was_given_result(self) && (is_of_earlier_job(self) || is_of_this_job(self));
    else if (changed_after_submit(self))
        return is_original(self) ? PLAN_NOTHING : because(self, PLAN_BLOCKED, WHY_IN_THE_WAY);
    else
        had_it = is_original(self) ||
                 (S_ISLNK(self->status.st_mode) && attached_at(self->site, self->path));
    return had_it ? because(self, PLAN_KEEP, WHY_REMOVED) : PLAN_NOTHING;
}

/* mkdir -p leaves a folder that is there as it is. A worker lets a task write in every folder,
 * which is no change of mode. */
static plan_t same_folder_plan(const occupant_t *self)
{
    const Pb__FileEntry *entry = attached_at(self->site, self->arrival->path);
    uint32_t mode = self->status.st_mode & ACCESSPERMS;

    if (!self->arrival->was_given || self->arrival->delivery->failed ||
        (entry && (mode | S_IRWXU) != (entry->mode | S_IRWXU)))
        return PLAN_FOUND;
    if (entry && self->arrival->mode == (entry->mode | S_IRWXU))
        self->arrival->mode = entry->mode;
    return PLAN_STAMP;
}

/* A user's link to a folder is neither hidden behind a new folder, nor followed unasked. */
static bool is_unnamed_link_to_folder(occupant_t *self)
{
    const Pb__FileEntry *entry = attached_at(self->site, self->path);

    return S_ISLNK(self->status.st_mode) &&
           (entry ? entry->kind == PB__FILE_ENTRY__KIND__FOLDER
                  : target_leads_to_folder(&self->site->target, self->path) &&
                        !is_unchanged_result(self));
}

static bool is_same(const occupant_t *self)
{
    const arrival_t *arrival = self->arrival;

    return (arrival->same_since && arrival->same_since == fs_nanoseconds(self->status.st_ctim) &&
            self->path == arrival->path) ||
           target_matches(&self->site->target, self->path, &self->status, &arrival->content);
}

static plan_t occupant_plan(occupant_t *self)
{
    if (arrival_is(self->arrival, PB__FILE_ENTRY__KIND__REMOVED))
        return removal_plan(self);
    if (arrival_is(self->arrival, PB__FILE_ENTRY__KIND__FOLDER)) {
        if (S_ISDIR(self->status.st_mode))
            return same_folder_plan(self);
        if (is_unnamed_link_to_folder(self))
            return because(self, PLAN_BLOCKED, WHY_IN_THE_WAY);
    } else if (is_same(self)) {
        return same_plan(self);
    }
    self->arrival->flags = MARK_REPLACED;
    if (S_ISDIR(self->status.st_mode))
        return folder_plan(self);
    if (is_unchanged_result(self))
        return result_plan(self);
    self->arrival->is_original = is_original(self);
    return self->arrival->is_original ? PLAN_REPLACE : user_file_plan(self);
}

static plan_t vacancy_plan(const arrival_t *arrival)
{
    return arrival_is(arrival, PB__FILE_ENTRY__KIND__REMOVED) ? PLAN_NOTHING : PLAN_PLACE;
}

static plan_t arrival_plan(site_t *site, arrival_t *arrival)
{
    occupant_t there = {site, arrival, .path = arrival->path};

    if (!verdict_way_is_open(site, arrival->path))
        return vacancy_plan(arrival) == PLAN_NOTHING
                   ? PLAN_NOTHING
                   : because(&there, PLAN_BLOCKED, WHY_IN_THE_WAY);
    if (!target_stat(&site->target, arrival->path, &there.status))
        return vacancy_plan(arrival);
    if (arrival_is(arrival, PB__FILE_ENTRY__KIND__FILE))
        there.path = file_place(site, &site->arena, arrival->path, &there.status);
    else if (arrival_is(arrival, PB__FILE_ENTRY__KIND__FOLDER) &&
             link_stands_for_folder(site, arrival->path, &there.status))
        there.path = target_real(&site->target, &site->arena, arrival->path) ?: arrival->path;
    arrival->at = there.path;
    if (there.path != arrival->path && !target_stat(&site->target, there.path, &there.status))
        return vacancy_plan(arrival);

    arrival->seen_inode = there.status.st_ino;
    arrival->seen_modified = fs_nanoseconds(there.status.st_mtim);

    plan_t plan = occupant_plan(&there);

    /* A failed task's file may be partial, so it displaces only another such. */
    return arrival->delivery->failed && plan >= PLAN_REPLACE && arrival->why != WHY_SUPERSEDED
               ? because(&there, PLAN_BLOCKED, WHY_FAILED)
               : plan;
}

bool verdict_reach(site_t *site, delivery_t *delivery)
{
    const char *vacated = NULL; /* nothing that is under this path will be left */
    bool clear = true;

    for (arrival_t *each = delivery->arrivals; each < delivery->arrivals + delivery->count;
         each++) {
        if (!each->version || each->apart)
            continue;
        each->at = each->path;
        if (vacated && file_path_within(vacated, each->path)) {
            each->plan = vacancy_plan(each);
            continue;
        }
        each->plan = arrival_plan(site, each);
        each->flags |= starts_afresh(site, each) ? 0 : MARK_CARRIED_ON;
        vacated = each->plan >= PLAN_PLACE && each->plan != PLAN_PRUNE ? each->path : NULL;
        clear &= each->plan != PLAN_BLOCKED;
    }
    return clear;
}
