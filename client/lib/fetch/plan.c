/* Looks at what is at each result's name, and decides what becomes of it. Changes no file. */
#include "client/lib/fetch/delivery.h"
#include "common/base/fs.h"
#include "common/files/file_path.h"
#include "common/files/results_stream.h"

#include <errno.h>
#include <fts.h>
#include <string.h>

typedef struct {
    fetch_t *fetch;
    result_file_t *file;
    const char *path; /* of what is there */
    struct stat status;
    mark_t mark;
} occupant_t;

/* NULL if the job was given nothing there. */
static const Pb__FileEntry *attached_at(const fetch_t *fetch, const char *path)
{
    arena_t arena = {0};
    const char *place = file_path_resolve(&arena, fetch->manifest.work, path);
    size_t index = place ? manifest_find(&fetch->manifest, place) : MANIFEST_NONE;

    arena_clear(&arena);
    return index == MANIFEST_NONE ? NULL : fetch->manifest.entries[index];
}

/* Whether it is the user's own link, and the job was given what it leads to, as `kind`. */
static bool link_stands_for(const fetch_t *fetch, const char *path, const struct stat *status,
                            Pb__FileEntry__Kind kind)
{
    const Pb__FileEntry *entry = S_ISLNK(status->st_mode) ? attached_at(fetch, path) : NULL;
    mark_t mark;

    return entry && entry->kind == kind && !mark_read(&fetch->target, path, status, &mark);
}

static bool link_stands_for_folder(void *fetch, const char *path, const struct stat *status)
{
    return link_stands_for(fetch, path, status, PB__FILE_ENTRY__KIND__FOLDER);
}

bool fetch_can_reach(fetch_t *fetch, const char *path)
{
    return target_reach(&fetch->target, path, link_stands_for_folder, fetch);
}

/* Where a file for `path` is written: through the user's link, if the job was given that file. */
static const char *file_place(fetch_t *fetch, arena_t *arena, const char *path,
                              const struct stat *status)
{
    const char *real = link_stands_for(fetch, path, status, PB__FILE_ENTRY__KIND__FILE)
                           ? target_real(&fetch->target, arena, path)
                           : NULL;

    if (real)
        target_unlock(&fetch->target, file_path_folder(arena, real));
    return real ?: path;
}

const char *fetch_folder_near(fetch_t *fetch, arena_t *arena, const char *path)
{
    char *folder = file_path_folder(arena, path);
    struct stat status;

    while (*folder &&
           !(attached_at(fetch, folder) && target_leads_to_folder(&fetch->target, folder)))
        folder[file_path_folder_length(folder)] = '\0';
    if (*folder && !fetch_can_reach(fetch, path))
        return "";

    const char *place = attached_at(fetch, path) && target_stat(&fetch->target, path, &status)
                            ? file_place(fetch, arena, path, &status)
                            : path;

    return place == path ? folder : file_path_folder(arena, place);
}

static plan_t because(const occupant_t *self, plan_t plan, why_t why)
{
    self->file->why = why;
    return plan;
}

static bool holds(const occupant_t *self, const digest_t *digest)
{
    return target_holds(&self->fetch->target, self->path, &self->status, digest);
}

static bool is_unchanged_result(occupant_t *self)
{
    return mark_read(&self->fetch->target, self->path, &self->status, &self->mark) &&
           ((self->mark.flags & MARK_BY_SIZE) || holds(self, &self->mark.digest));
}

/* What a task was given is as old as its job, even if the task is younger. */
static bool changed_after_submit(const occupant_t *self)
{
    int64_t changed = fs_nanoseconds(self->status.st_ctim);

    return changed > self->fetch->submitted &&
           (self->file->was_given ||
            changed > result_times_task_submitted(self->fetch, self->file->delivery));
}

static bool is_of_this_job(const occupant_t *self)
{
    return self->mark.job == self->fetch->job && self->mark.cluster == self->fetch->cluster;
}

static bool is_of_earlier_job(const occupant_t *self)
{
    const fetch_t *fetch = self->fetch;

    if (is_of_this_job(self))
        return false;
    if (self->mark.cluster == fetch->cluster ? self->mark.job < fetch->job
                                             : self->mark.submitted < fetch->submitted)
        return true;

    /* An open job's task may be younger than a later job. */
    return fs_nanoseconds(self->status.st_ctim) > fetch->submitted && !changed_after_submit(self);
}

/* Whether the task started with this very result. */
static bool was_given_result(const occupant_t *self)
{
    return self->file->was_given &&
           memcmp(&self->file->given, &self->mark.digest, DIGEST_SIZE) == 0;
}

/* Whether the task started with what was attached at that name, or else with nothing. */
static bool starts_afresh(const fetch_t *fetch, const result_file_t *file)
{
    const Pb__FileEntry *entry = file->was_given ? attached_at(fetch, file->path) : NULL;
    digest_t attached = entry ? result_identity(entry) : (digest_t){0};

    return memcmp(&attached, &file->given, DIGEST_SIZE) == 0;
}

/* Whether it is what the task started with, or what was attached. */
static bool is_original(const occupant_t *self)
{
    const result_file_t *file = self->file;
    const Pb__FileEntry *entry = attached_at(self->fetch, file->path);
    digest_t attached = entry ? result_identity(entry) : file->given;

    return (file->was_given && holds(self, &file->given)) ||
           (memcmp(&attached, &file->given, DIGEST_SIZE) != 0 && holds(self, &attached));
}

static plan_t same_plan(occupant_t *self)
{
    result_file_t *file = self->file;
    const mark_t *mark = &self->mark;

    if (!mark_read(&self->fetch->target, self->path, &self->status, &self->mark) ||
        !((mark->flags & MARK_BY_SIZE) ||
          memcmp(&mark->digest, &file->content.digest, DIGEST_SIZE) == 0)) {
        file->flags = MARK_ORIGINAL | MARK_REPLACED;
        return file->delivery->failed || changed_after_submit(self) ? PLAN_FOUND : PLAN_STAMP;
    }
    file->flags = (mark->flags & (MARK_ORIGINAL | MARK_REPLACED)) |
                  (is_of_this_job(self) ? 0 : MARK_REPLACED);
    if (file->delivery->failed)
        return PLAN_FOUND;

    bool ran_later = is_of_this_job(self) && mark->task != file->delivery->task &&
                     (file->modified > fs_nanoseconds(self->status.st_mtim) ||
                      (was_given_result(self) && mark->task < file->delivery->task));

    return ran_later || (mark->flags & MARK_FAILED) || is_of_earlier_job(self) ? PLAN_STAMP
                                                                               : PLAN_FOUND;
}

static plan_t result_plan(const occupant_t *self)
{
    result_file_t *file = self->file;
    const mark_t *mark = &self->mark;

    if (mark->flags & MARK_FAILED) {
        file->old_job = mark->job;
        file->old_cluster = mark->cluster;
        file->old_task = mark->task;
        return because(self, PLAN_KEEP, WHY_SUPERSEDED);
    }
    if (is_of_earlier_job(self))
        return (mark->flags & MARK_ORIGINAL) && !was_given_result(self)
                   ? because(self, PLAN_KEEP, WHY_REPLACED)
                   : PLAN_REPLACE;
    if ((mark->flags & MARK_CARRIED_ON) && result_file_has_content(file) &&
        mark->given == mark_abridge(&file->content.digest) &&
        (!is_of_this_job(self) || mark->task > file->delivery->task))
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
    return is_of_earlier_job(self) || (is_of_this_job(self) && self->file->was_given)
               ? because(self, PLAN_KEEP, WHY_REPLACED)
               : because(self, PLAN_BLOCKED, is_of_this_job(self) ? WHY_CONTESTED : WHY_OLDER);
}

/* A folder fares as the most precious thing in it. */
static plan_t folder_plan(const occupant_t *self)
{
    char *roots[] = {target_absolute(&self->fetch->target, &self->fetch->arena, self->path), NULL};
    FTS *walk = fts_open(roots, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    plan_t worst = walk ? PLAN_REPLACE : because(self, PLAN_BLOCKED, WHY_IN_THE_WAY);

    for (const FTSENT *found; worst != PLAN_BLOCKED && (found = fts_read(walk));) {
        occupant_t member = {self->fetch, self->file, .path = found->fts_path};
        plan_t plan = PLAN_REPLACE;

        if (found->fts_info == FTS_DNR ||
            !target_stat(&self->fetch->target, member.path, &member.status))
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
                 (S_ISLNK(self->status.st_mode) && attached_at(self->fetch, self->path));
    return had_it ? because(self, PLAN_KEEP, WHY_REMOVED) : PLAN_NOTHING;
}

/* mkdir -p leaves a folder that is there as it is. A worker lets a task write in every folder,
 * which is no change of mode. */
static plan_t same_folder_plan(const occupant_t *self)
{
    const Pb__FileEntry *entry = attached_at(self->fetch, self->file->path);
    uint32_t mode = self->status.st_mode & ACCESSPERMS;

    if (!self->file->was_given || self->file->delivery->failed ||
        (entry && (mode | S_IRWXU) != (entry->mode | S_IRWXU)))
        return PLAN_FOUND;
    if (entry && self->file->mode == (entry->mode | S_IRWXU))
        self->file->mode = entry->mode;
    return PLAN_STAMP;
}

/* A user's link to a folder is neither hidden behind a new folder, nor followed unasked. */
static bool is_unnamed_link_to_folder(occupant_t *self)
{
    const Pb__FileEntry *entry = attached_at(self->fetch, self->path);

    return S_ISLNK(self->status.st_mode) &&
           (entry ? entry->kind == PB__FILE_ENTRY__KIND__FOLDER
                  : target_leads_to_folder(&self->fetch->target, self->path) &&
                        !is_unchanged_result(self));
}

static bool is_same(const occupant_t *self)
{
    const result_file_t *file = self->file;

    return (file->same_since && file->same_since == fs_nanoseconds(self->status.st_ctim) &&
            self->path == file->path) ||
           target_matches(&self->fetch->target, self->path, &self->status, &file->content);
}

static plan_t occupant_plan(occupant_t *self)
{
    if (result_file_is(self->file, PB__FILE_ENTRY__KIND__REMOVED))
        return removal_plan(self);
    if (result_file_is(self->file, PB__FILE_ENTRY__KIND__FOLDER)) {
        if (S_ISDIR(self->status.st_mode))
            return same_folder_plan(self);
        if (is_unnamed_link_to_folder(self))
            return because(self, PLAN_BLOCKED, WHY_IN_THE_WAY);
    } else if (is_same(self)) {
        return same_plan(self);
    }
    self->file->flags = MARK_REPLACED;
    if (S_ISDIR(self->status.st_mode))
        return folder_plan(self);
    if (is_unchanged_result(self))
        return result_plan(self);
    self->file->is_original = is_original(self);
    return self->file->is_original ? PLAN_REPLACE : user_file_plan(self);
}

static plan_t vacancy_plan(const result_file_t *file)
{
    return result_file_is(file, PB__FILE_ENTRY__KIND__REMOVED) ? PLAN_NOTHING : PLAN_PLACE;
}

static plan_t result_file_plan(fetch_t *fetch, result_file_t *file)
{
    occupant_t there = {fetch, file, .path = file->path};

    if (!fetch_can_reach(fetch, file->path))
        return vacancy_plan(file) == PLAN_NOTHING ? PLAN_NOTHING
                                                  : because(&there, PLAN_BLOCKED, WHY_IN_THE_WAY);
    if (!target_stat(&fetch->target, file->path, &there.status))
        return vacancy_plan(file);
    if (result_file_is(file, PB__FILE_ENTRY__KIND__FILE))
        there.path = file_place(fetch, &fetch->arena, file->path, &there.status);
    else if (result_file_is(file, PB__FILE_ENTRY__KIND__FOLDER) &&
             link_stands_for_folder(fetch, file->path, &there.status))
        there.path = target_real(&fetch->target, &fetch->arena, file->path) ?: file->path;
    file->at = there.path;
    if (there.path != file->path && !target_stat(&fetch->target, there.path, &there.status))
        return vacancy_plan(file);

    file->seen_inode = there.status.st_ino;
    file->seen_modified = fs_nanoseconds(there.status.st_mtim);

    plan_t plan = occupant_plan(&there);

    /* A failed task's file may be partial, so it displaces only another such. */
    return file->delivery->failed && plan >= PLAN_REPLACE && file->why != WHY_SUPERSEDED
               ? because(&there, PLAN_BLOCKED, WHY_FAILED)
               : plan;
}

bool delivery_plan(fetch_t *fetch, delivery_t *delivery)
{
    const char *vacated = NULL; /* nothing that is under this path will be left */
    bool clear = true;

    for (result_file_t *each = delivery->files; each < delivery->files + delivery->count; each++) {
        if (!each->version || each->apart)
            continue;
        each->at = each->path;
        if (vacated && file_path_within(vacated, each->path)) {
            each->plan = vacancy_plan(each);
            continue;
        }
        each->plan = result_file_plan(fetch, each);
        each->flags |= starts_afresh(fetch, each) ? 0 : MARK_CARRIED_ON;
        vacated = each->plan >= PLAN_PLACE && each->plan != PLAN_PRUNE ? each->path : NULL;
        clear &= each->plan != PLAN_BLOCKED;
    }
    return clear;
}
