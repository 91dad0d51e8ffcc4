#include "client/lib/attach/gather.h"

#include "client/lib/attach/gather_walk.h"
#include "client/lib/attach/part_name.h"
#include "common/base/fs.h"
#include "common/files/file_copy.h"
#include "common/files/file_path.h"

#include <errno.h>
#include <fts.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static int place_compare(const gathered_t *one, const gathered_t *other)
{
    return file_path_compare(one->entry.path, other->entry.path);
}

RB_GENERATE_INTERNAL(gathered_tree, gathered, node, place_compare, __attribute__((unused)) static)

void gather_init(gather_t *self, jm_t *jm, const char *directory)
{
    *self = (gather_t){.jm = jm, .here = directory + 1};
}

void gather_free(gather_t *self)
{
    free(self->trees.at);
    free(self->left_out.at);
    exclusions_free(&self->exclusions);
    arena_clear(&self->arena);
}

gathered_t *gather_next(gather_t *self, gathered_t *last)
{
    return last ? RB_NEXT(gathered_tree, &self->places, last)
                : RB_MIN(gathered_tree, &self->places);
}

void gather_remove(gather_t *self, gathered_t *item)
{
    RB_REMOVE(gathered_tree, &self->places, item);
    self->count--;
    self->bytes -= item->entry.size;
}

static gathered_t *place_find(gather_t *self, const char *place)
{
    return RB_FIND(gathered_tree, &self->places, &(gathered_t){.entry.path = (char *)place});
}

void gather_mention(gather_t *self, mentions_t *mentions, const char *path)
{
    if (mentions->count < COUNT_OF(mentions->first))
        mentions->first[mentions->count] = arena_string(&self->arena, path);
    mentions->count++;
}

static gathered_t *place_claim(gather_t *self, const char *place, bool on_demand)
{
    gathered_t *found = place_find(self, place);

    if (found)
        return found;
    found = arena_alloc(&self->arena, sizeof *found);
    *found = (gathered_t){.entry = PB__FILE_ENTRY__INIT};
    found->entry.path = arena_string(&self->arena, place);
    found->entry.kind = PB__FILE_ENTRY__KIND__FOLDER;
    found->entry.mode = FOLDER_MODE_PLAIN;
    found->entry.on_demand = on_demand;
    RB_INSERT(gathered_tree, &self->places, found);
    self->count++;
    return found;
}

void gather_folders(gather_t *self, const char *place, bool on_demand)
{
    char *absolute = mem_format("/%s", place), *path = absolute + 1;

    for (; *path; path[file_path_folder_length(path)] = '\0') {
        size_t count = self->count;
        gathered_t *folder = place_claim(self, path, on_demand);
        struct stat status;

        folder->entry.on_demand &= on_demand;
        if (self->count > count && stat(absolute, &status) == 0)
            folder->entry.mode = status.st_mode & ACCESSPERMS;
    }
    free(absolute);
}

void gather_folder(gather_t *self, const char *place)
{
    gather_folders(self, place, false);
}

static bool file_describe(gather_t *self, Pb__FileEntry *entry, const FTSENT *found)
{
    const struct stat *status = found->fts_statp;

    if ((uint64_t)status->st_size > OUTPUT_LIMIT)
        return error_set(FAULT_INPUT,
                         "cannot attach '%s': a file can have at most %lu GiB. Keep it on a disk "
                         "that the workers share, and name it by its absolute path",
                         found->fts_path, OUTPUT_LIMIT / GIB);
    entry->kind = PB__FILE_ENTRY__KIND__FILE;
    entry->size = (uint64_t)status->st_size;
    if (__builtin_mul_overflow(status->st_mtim.tv_sec, NANOSECONDS, &entry->modified) ||
        __builtin_add_overflow(entry->modified, status->st_mtim.tv_nsec, &entry->modified))
        entry->modified = 0;
    self->bytes += entry->size;
    return true;
}

static bool place_has_members(gather_t *self, const char *place)
{
    gathered_t *item = place_find(self, place);
    const gathered_t *next = item ? gather_next(self, item) : NULL;

    return next && file_path_within(place, next->entry.path);
}

bool gather_remove_place(gather_t *self, const char *place)
{
    gathered_t *item = place_find(self, place);

    if (!item || place_has_members(self, place))
        return false;
    gather_remove(self, item);
    return true;
}

static bool is_same_file(const char *path, const struct stat *status)
{
    struct stat other;

    return stat(path, &other) == 0 && other.st_dev == status->st_dev &&
           other.st_ino == status->st_ino;
}

/* With a `link`, it goes as a link with that target. */
static bool found_add(gather_t *self, const FTSENT *found, const char *place, bool on_demand,
                      const char *link)
{
    gathered_t *item = place_claim(self, place, on_demand);
    bool is_folder = !link && S_ISDIR(found->fts_statp->st_mode);

    if (self->count > ATTACHED_FILES_LIMIT)
        return error_set(FAULT_INPUT,
                         "cannot attach '%s': a job can have at most %u files. Attach fewer, or "
                         "pack them in an archive",
                         found->fts_path, ATTACHED_FILES_LIMIT);
    if (item->source && item->entry.kind != PB__FILE_ENTRY__KIND__LINK)
        return link || is_same_file(item->source, found->fts_statp) ||
               error_set(FAULT_INPUT, "cannot attach both '%s' and '%s': tasks would see one name",
                         item->source, found->fts_path);
    if (!is_folder && place_has_members(self, place))
        return link ||
               error_set(FAULT_INPUT, "cannot attach '%s': a folder has its name", found->fts_path);
    item->source = arena_string(&self->arena, found->fts_path);
    item->entry.mode = found->fts_statp->st_mode & ACCESSPERMS;
    item->entry.kind = link ? PB__FILE_ENTRY__KIND__LINK : PB__FILE_ENTRY__KIND__FOLDER;
    item->entry.target = link ? arena_string(&self->arena, link) : "";
    item->entry.networked = false;
    return link || is_folder || file_describe(self, &item->entry, found);
}

typedef struct {
    FTS *files;
    arena_t arena; /* for one thing found */
    bool on_demand;
} walk_t;

/* fts_number says that it was reached through a link. */
static bool link_take(gather_t *self, walk_t *walk, FTSENT *found, const char *place)
{
    char text[PATH_MAX] = "";
    bool networked;

    if (readlink(found->fts_path, text, sizeof text - 1) < 0)
        return error_set(FAULT_INPUT, "cannot attach '%s': %m", found->fts_path);

    const char *target =
        link_target_choose(&self->trees, &walk->arena, place, found->fts_path, text, &networked);

    /* What was named through it is in its place already, so it has to be a folder. */
    if (!found->fts_number && (!target || place_has_members(self, place))) {
        found->fts_number = true;
        return fts_set(walk->files, found, FTS_FOLLOW) == 0;
    }
    if (!found_add(self, found, place, walk->on_demand, target ?: text))
        return false;

    Pb__FileEntry *entry = &place_find(self, place)->entry;

    entry->networked = networked && entry->kind == PB__FILE_ENTRY__KIND__LINK;
    return true;
}

/* A link may lead to a folder above, which holds what is attached already. */
static bool folder_take(gather_t *self, walk_t *walk, FTSENT *found, const char *place)
{
    const char *link = NULL;

    if (found->fts_number)
        attached_trees_add(&self->trees, &self->arena, place, found->fts_path);
    else if ((found->fts_number = found->fts_parent->fts_number) && !place_has_members(self, place))
        link = link_target_for_folder(&self->trees, &walk->arena, place, found->fts_path);
    if (link)
        fts_set(walk->files, found, FTS_SKIP);
    if (found->fts_info == FTS_DC && !link)
        return error_set(FAULT_INPUT, "cannot attach '%s': %s", found->fts_path, strerror(ELOOP));
    return found_add(self, found, place, walk->on_demand, link);
}

static bool is_left_out(gather_t *self, walk_t *walk, const FTSENT *found, const char *place)
{
    struct stat target;
    bool is_folder = found->fts_info == FTS_D || found->fts_info == FTS_DC ||
                     (found->fts_info == FTS_SL && stat(found->fts_path, &target) == 0 &&
                      S_ISDIR(target.st_mode));
    exclusion_t why = exclusions_judge(&self->exclusions, &walk->arena, place, is_folder);

    if (!why.pattern)
        return false;
    self->has_left_out = true;
    if (self->lists_left_out)
        VECTOR_PUSH(self->left_out,
                    (left_out_t){arena_string(&self->arena, place),
                                 arena_string(&self->arena, found->fts_path), is_folder, why});
    return true;
}

/* Where a walk begins was named, and is never left out. */
static bool found_take(gather_t *self, walk_t *walk, FTSENT *found, const char *place)
{
    bool is_top = found->fts_level == FTS_ROOTLEVEL;

    if (found->fts_info == FTS_DP)
        return true;
    if (!is_top && (is_part_name(found->fts_name) || is_left_out(self, walk, found, place)))
        return fts_set(walk->files, found, FTS_SKIP) == 0;
    switch (found->fts_info) {
    case FTS_D:
        return (is_top ? exclusions_begin : exclusions_enter)(&self->exclusions, found->fts_path,
                                                              place) &&
               (!*place || folder_take(self, walk, found, place));
    case FTS_DC:
        return !*place || folder_take(self, walk, found, place);
    case FTS_F:
        return found_add(self, found, place, walk->on_demand, NULL);
    case FTS_SL:
    case FTS_SLNONE:
        return link_take(self, walk, found, place);
    case FTS_DEFAULT:
        gather_mention(self, &self->special, found->fts_path);
        return !is_top ||
               error_set(FAULT_INPUT, "cannot attach '%s': it is not a file, folder or link",
                         found->fts_path);
    default:
        errno = found->fts_errno;
        return error_set(FAULT_INPUT, "cannot attach '%s': %s", found->fts_path,
                         errno == ENOENT ? "no such file" : strerror(errno));
    }
}

const gathered_t *gather_nearest(gather_t *self, const char *place)
{
    char *path = mem_string(place);
    const gathered_t *item;

    while (!(item = place_find(self, path)) && *path)
        path[file_path_folder_length(path)] = '\0';
    free(path);
    return item;
}

static bool tree_walk(gather_t *self, const char *path, const char *place, bool on_demand)
{
    char *roots[] = {(char *)path, NULL};
    walk_t walk = {fts_open(roots, FTS_PHYSICAL | FTS_NOCHDIR, NULL), .on_demand = on_demand};
    size_t root_length = strlen(path);
    bool going = walk.files || error_set(FAULT_INPUT, "cannot attach '%s': %m", path);

    gather_folders(self, file_path_folder(&walk.arena, place), on_demand);
    for (FTSENT *found; going && (found = fts_read(walk.files)); arena_clear(&walk.arena)) {
        const char *rest = found->fts_path + MIN(root_length, found->fts_pathlen);

        going = found_take(self, &walk, found, file_path_resolve(&walk.arena, place, rest)) &&
                (self->count % 1024 != 0 || cluster_go_on(self->jm));
    }
    arena_clear(&walk.arena);
    if (walk.files)
        fts_close(walk.files);
    return going;
}

/* A link becomes a tree only once it is known to travel. */
static void tree_note(gather_t *self, const char *path, const char *place)
{
    struct stat status;

    if (lstat(path, &status) == 0 && !S_ISLNK(status.st_mode))
        attached_trees_add(&self->trees, &self->arena, place, path);
}

bool gather_reaches(gather_t *self, const char *place)
{
    const gathered_t *item = gather_nearest(self, place);

    return gathered_is_link(item) || (item && item->source && strcmp(item->entry.path, place) == 0);
}

/* No link for another task may lead into what only some tasks get. */
bool gather_named(gather_t *self, const char *path, const char *place, bool on_demand)
{
    size_t common_trees = self->trees.count;

    tree_note(self, path, place);
    if (!tree_walk(self, path, place, on_demand))
        return false;
    if (on_demand)
        self->trees.count = common_trees;
    place_claim(self, place, on_demand)->is_root = true;
    return true;
}

bool gather_link_target(gather_t *self, arena_t *arena, const char *path, const char *place)
{
    char real[PATH_MAX];

    if (!self->has_left_out || !gathered_is_link(gather_nearest(self, place)) ||
        !realpath(path, real))
        return true;

    const char *target = attached_trees_place(&self->trees, arena, real);

    return !target || gather_reaches(self, target) || gather_named(self, real, target, false);
}

/* An absolute path from elsewhere means nothing on a worker, so only its last name is kept. */
static const char *attachment_place(gather_t *self, const char *path)
{
    char *place = file_path_resolve(&self->arena, *path == '/' ? "" : self->here, path);

    if (*path != '/' || !place || file_path_within(self->here, place))
        return place;
    return file_path_resolve(&self->arena, self->here, basename(place));
}

bool gather_attachments(gather_t *self, const draft_t *draft)
{
    const texts_t *paths = &draft->attach;

    if (!exclusions_init(&self->exclusions, self->here, draft->exclude.at, draft->exclude.count))
        return false;
    for (size_t i = 0; i < paths->count; i++) {
        const char *path = paths->at[i], *place = attachment_place(self, path);

        if (!place)
            return error_set(FAULT_INPUT, "cannot attach '%s': it is above the root", path);
        tree_note(self, path, place);
    }
    for (size_t i = 0; i < paths->count; i++) {
        const char *path = paths->at[i], *place = attachment_place(self, path);
        bool behind_link =
            gathered_is_link(gather_nearest(self, file_path_folder(&self->arena, place)));

        if (behind_link && access(path, F_OK) != 0)
            return error_set(FAULT_INPUT, "cannot attach '%s': no such file", path);
        if (!behind_link && !tree_walk(self, path, place, false))
            return false;
    }
    for (size_t i = 0; i < paths->count; i++)
        if (!gather_link_target(self, &self->arena, paths->at[i],
                                attachment_place(self, paths->at[i])))
            return false;
    self->asked_bytes = self->bytes;
    return true;
}
