#include "client/lib/gather.h"

#include "common/file_copy.h"
#include "common/file_path.h"
#include "common/fs.h"
#include "common/units.h"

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
    free(self->asked.at);
    arena_clear(&self->arena);
}

gathered_t *gather_next(gather_t *self, gathered_t *last)
{
    return last ? RB_NEXT(gathered_tree, &self->places, last)
                : RB_MIN(gathered_tree, &self->places);
}

static gathered_t *place_find(gather_t *self, const char *place)
{
    return RB_FIND(gathered_tree, &self->places, &(gathered_t){.entry.path = (char *)place});
}

static void mention(gather_t *self, mentions_t *mentions, const char *path)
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

/* A link on the way becomes a real folder, since what was named through it has to go somewhere. */
static void folders_claim(gather_t *self, const char *place, bool on_demand)
{
    char *path = mem_string(place);

    for (; *path; path[file_path_folder_length(path)] = '\0') {
        gathered_t *folder = place_claim(self, path, on_demand);

        folder->entry.on_demand &= on_demand;
        if (folder->entry.kind == PB__FILE_ENTRY__KIND__LINK) {
            folder->entry.kind = PB__FILE_ENTRY__KIND__FOLDER;
            folder->source = NULL;
        }
    }
    free(path);
}

void gather_folder(gather_t *self, const char *place)
{
    folders_claim(self, place, false);
}

/* Whether the path leads, through any links, into something that --attach names. */
static bool leads_into_attachment(const gather_t *self, const char *path)
{
    char real[PATH_MAX];

    if (self->asked.count == 0 || !realpath(path, real))
        return false;
    for (size_t i = 0; i < self->asked.count; i++)
        if (self->asked.at[i].real && file_path_within(self->asked.at[i].real, real + 1))
            return true;
    return false;
}

static bool link_describe(gather_t *self, Pb__FileEntry *entry, const char *source)
{
    char target[PATH_MAX];
    ssize_t length = readlink(source, target, sizeof target);

    if (length < 0)
        return error_set(FAULT_INPUT, "cannot attach '%s': %m", source);
    entry->kind = PB__FILE_ENTRY__KIND__LINK;
    entry->target = arena_format(&self->arena, "%.*s", (int)length, target);
    return true;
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

static bool is_same_file(const char *path, const struct stat *status)
{
    struct stat other;

    return stat(path, &other) == 0 && other.st_dev == status->st_dev &&
           other.st_ino == status->st_ino;
}

static bool found_add(gather_t *self, const FTSENT *found, const char *place, bool on_demand)
{
    gathered_t *item = place_claim(self, place, on_demand);
    bool is_link = S_ISLNK(found->fts_statp->st_mode);
    bool is_folder = S_ISDIR(found->fts_statp->st_mode);

    if (self->count > ATTACHED_FILES_LIMIT)
        return error_set(FAULT_INPUT,
                         "cannot attach '%s': a job can have at most %u files. Attach fewer, or "
                         "pack them in an archive",
                         found->fts_path, ATTACHED_FILES_LIMIT);
    if (item->source && item->entry.kind != PB__FILE_ENTRY__KIND__LINK)
        return is_link || is_same_file(item->source, found->fts_statp) ||
               error_set(FAULT_INPUT, "cannot attach both '%s' and '%s': tasks would see one name",
                         item->source, found->fts_path);

    const gathered_t *next = gather_next(self, item);

    if (!is_folder && next && file_path_within(place, next->entry.path))
        return is_link ||
               error_set(FAULT_INPUT, "cannot attach '%s': a folder has its name", found->fts_path);
    item->source = arena_string(&self->arena, found->fts_path);
    item->entry.mode = found->fts_statp->st_mode & ACCESSPERMS;
    item->entry.kind = PB__FILE_ENTRY__KIND__FOLDER;
    item->entry.target = "";
    if (is_link)
        return link_describe(self, &item->entry, found->fts_path);
    return is_folder || file_describe(self, &item->entry, found);
}

static bool found_take(gather_t *self, const FTSENT *found, const char *place, bool on_demand)
{
    switch (found->fts_info) {
    case FTS_DP:
        return true;
    case FTS_D:
    case FTS_F:
    case FTS_SL:
    case FTS_SLNONE:
        return !*place || found_add(self, found, place, on_demand);
    case FTS_DEFAULT:
        mention(self, &self->special, found->fts_path);
        return found->fts_level > FTS_ROOTLEVEL ||
               error_set(FAULT_INPUT, "cannot attach '%s': it is not a file, folder or link",
                         found->fts_path);
    default:
        errno = found->fts_info == FTS_DC ? ELOOP : found->fts_errno;
        return error_set(FAULT_INPUT, "cannot attach '%s': %s", found->fts_path,
                         errno == ENOENT ? "no such file" : strerror(errno));
    }
}

static bool tree_walk(gather_t *self, const char *path, const char *place, bool follow,
                      bool on_demand)
{
    char *roots[] = {(char *)path, NULL};
    FTS *walk = fts_open(roots, FTS_PHYSICAL | FTS_NOCHDIR | (follow ? FTS_COMFOLLOW : 0), NULL);
    size_t root_length = strlen(path);
    bool going = walk || error_set(FAULT_INPUT, "cannot attach '%s': %m", path);
    arena_t arena = {0};

    folders_claim(self, file_path_folder(&arena, place), on_demand);
    for (const FTSENT *found; going && (found = fts_read(walk)); arena_clear(&arena)) {
        const char *rest = found->fts_path + MIN(root_length, found->fts_pathlen);

        going = found_take(self, found, file_path_resolve(&arena, place, rest), on_demand) &&
                (self->count % 1024 != 0 || cluster_go_on(self->jm));
    }
    arena_clear(&arena);
    if (walk)
        fts_close(walk);
    return going;
}

/* An absolute path from elsewhere means nothing on a worker, so only its last name is kept. */
static const char *attachment_place(gather_t *self, const char *path)
{
    char *place = file_path_resolve(&self->arena, *path == '/' ? "" : self->here, path);

    if (*path != '/' || !place || file_path_within(self->here, place))
        return place;
    return file_path_resolve(&self->arena, self->here, basename(place));
}

static bool is_relative_link(const char *path)
{
    char first;

    return readlink(path, &first, 1) == 1 && first != '/';
}

bool gather_attachments(gather_t *self, const texts_t *paths)
{
    for (size_t i = 0; i < paths->count; i++) {
        const char *path = paths->at[i], *place = attachment_place(self, path);
        char real[PATH_MAX];
        struct stat status;

        if (!place)
            return error_set(FAULT_INPUT, "cannot attach '%s': it is above the root", path);

        bool solid = lstat(path, &status) == 0 && !S_ISLNK(status.st_mode) && realpath(path, real);

        VECTOR_PUSH(self->asked,
                    (attachment_t){place, solid ? arena_string(&self->arena, real + 1) : NULL});
    }
    for (size_t i = 0; i < paths->count; i++) {
        const char *path = paths->at[i];
        bool stays_link = is_relative_link(path) && leads_into_attachment(self, path);

        if (!tree_walk(self, path, self->asked.at[i].place, !stays_link, false))
            return false;
    }
    self->asked_bytes = self->bytes;
    return true;
}

/* Whether a task finds it through what is gathered already. */
static bool place_is_reached(gather_t *self, const char *word, char *place)
{
    const gathered_t *item = place_find(self, place);

    if (item && item->entry.kind != PB__FILE_ENTRY__KIND__LINK)
        return item->source;
    while (!item && *place) {
        place[file_path_folder_length(place)] = '\0';
        item = place_find(self, place);
    }
    return item && item->entry.kind == PB__FILE_ENTRY__KIND__LINK && *item->entry.target != '/' &&
           leads_into_attachment(self, word);
}

/* So that `-o out/result` works as it does here. */
static void word_take_folder(gather_t *self, arena_t *arena, const char *word, bool on_demand)
{
    char *folder = file_path_folder(arena, word);
    char *place = file_path_resolve(arena, self->here, folder);
    struct stat status;

    if (*folder && place && !file_path_within(place, self->here) && stat(folder, &status) == 0 &&
        S_ISDIR(status.st_mode) && !place_is_reached(self, folder, arena_string(arena, place)))
        folders_claim(self, place, on_demand);
}

/* "bin/../data" leads nowhere without "bin". */
static void word_take_detours(gather_t *self, arena_t *arena, const char *word)
{
    for (const char *turn = word; (turn = strstr(turn, "/..")); turn++)
        word_take_folder(self, arena, arena_format(arena, "%.*s/", (int)(turn - word), word),
                         false);
}

static bool word_take(gather_t *self, arena_t *arena, const char *word, bool on_demand)
{
    struct stat status;

    word_take_detours(self, arena, word);
    if (stat(word, &status) != 0) {
        word_take_folder(self, arena, word, on_demand);
        return true;
    }

    char *place = file_path_resolve(arena, self->here, word);

    /* "." is too often meant as "here", and may hold anything. */
    if (!place || file_path_within(place, self->here) ||
        !(S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)) ||
        place_is_reached(self, word, arena_string(arena, place)))
        return true;
    mention(self, &self->named, word);
    return tree_walk(self, word, place, true, on_demand);
}

bool gather_word(gather_t *self, const char *word, bool on_demand)
{
    arena_t arena = {0};
    bool taken = word_take(self, &arena, word, on_demand);

    arena_clear(&arena);
    return taken;
}

static const char *mentions_text(gather_t *self, const mentions_t *mentions)
{
    size_t shown = MIN(mentions->count, COUNT_OF(mentions->first));
    const char *text = "";

    for (size_t i = 0; i < shown; i++)
        text = arena_format(&self->arena, "%s%s'%s'", text, i ? ", " : "", mentions->first[i]);
    if (mentions->count > shown)
        text = arena_format(&self->arena, "%s and %zu more", text, mentions->count - shown);
    return text;
}

static bool link_leaves(gather_t *self, const gathered_t *link)
{
    const char *folder = file_path_folder(&self->arena, link->entry.path);
    const char *place = file_path_resolve(&self->arena, folder, link->entry.target);

    return *link->entry.target != '/' && access(link->source, F_OK) == 0 &&
           !(place && place_find(self, place)) && !leads_into_attachment(self, link->source);
}

void gather_report(gather_t *self)
{
    for (gathered_t *item = NULL; (item = gather_next(self, item));)
        if (item->entry.kind == PB__FILE_ENTRY__KIND__LINK && link_leaves(self, item))
            mention(self, &self->leaving, item->source);
    if (self->named.count)
        cluster_notice(self->jm, "attached %s (%s)", mentions_text(self, &self->named),
                       units_size(self->bytes - self->asked_bytes).text);
    if (self->special.count)
        cluster_notice(self->jm, "left out %s: only files, folders and links can be attached",
                       mentions_text(self, &self->special));
    if (self->leaving.count)
        cluster_notice(self->jm,
                       "links lead out of the attached files, so tasks cannot follow them: %s. "
                       "Name each with --attach to send what it points to",
                       mentions_text(self, &self->leaving));
}
