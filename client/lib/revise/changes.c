#include "client/lib/revise/changes.h"

#include "client/lib/revise/code.h"
#include "client/lib/submit/named.h"
#include "client/lib/submit/options.h"
#include "client/lib/submit/origin.h"
#include "common/base/fs.h"
#include "common/files/file_path.h"

#include <fcntl.h>
#include <fts.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define NAMED 3
#define CLOCK_DOUBT (2 * SECOND) /* a file server's clock is not this machine's */

typedef struct {
    changes_t *all;
    revision_t revision;
    const char *text;
    size_t count;
} search_t;

static void change_add(search_t *self, const char *before, const char *name, const char *after)
{
    if (self->count++ < NAMED)
        self->text = arena_format(&self->all->arena, "%s%s%s%s%s", self->text ?: "",
                                  self->text ? ", " : "", before, name, after);
}

static int64_t changed_at(const struct stat *status)
{
    return fs_nanoseconds(status->st_ctim) / (NANOSECONDS / SECOND);
}

static bool file_holds(const char *path, const Pb__FileEntry *entry)
{
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    digester_t *digester = digester_new();
    bool read = fd >= 0 && digester_add_file_in_threads(digester, fd, 0, entry->size);
    digest_t digest = digester_finish(&digester);

    fs_close_quietly(fd);
    return read && entry->digest.len == DIGEST_SIZE &&
           memcmp(digest.bytes, entry->digest.data, DIGEST_SIZE) == 0;
}

/* Only a file that has been touched is read. */
static bool file_differs(const search_t *self, const char *path, const Pb__FileEntry *entry)
{
    struct stat status;

    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) ||
        (uint64_t)status.st_size != entry->size || (status.st_mode & ACCESSPERMS) != entry->mode)
        return true;
    return (fs_nanoseconds(status.st_mtim) != entry->modified ||
            changed_at(&status) + CLOCK_DOUBT > (int64_t)self->revision.spec->origin->read_at) &&
           !file_holds(path, entry);
}

/* Results that have come home are no change to the job's inputs. */
static void gathered_compare(search_t *self, gather_t *gather, const char *top)
{
    for (gathered_t *item = NULL; (item = gather_next(gather, item));) {
        const Pb__FileEntry *entry = revision_entry(&self->revision, top, item);

        if (item->entry.kind == PB__FILE_ENTRY__KIND__FILE &&
            (entry ? file_differs(self, item->source, entry) &&
                         jm_result_job(item->source) != self->revision.job.info->id
                   : !jm_result_job(item->source)))
            change_add(self, "'", item->source, "'");
    }
}

/* Those that are gone, or that only some tasks name. */
static void others_compare(search_t *self, gather_t *gather, const char *top)
{
    const manifest_t *manifest = &self->revision.manifest;

    for (size_t i = 0; i < manifest->count; i++) {
        const Pb__FileEntry *entry = manifest->entries[i];
        arena_t arena = {0};
        const char *path = file_path_between(&arena, manifest->work, entry->path);

        if (entry->kind == PB__FILE_ENTRY__KIND__FILE &&
            !gather_reaches(gather, file_path_resolve(&arena, top, entry->path)) &&
            file_differs(self, path, entry) && jm_result_job(path) != self->revision.job.info->id)
            change_add(self, "'", path, "'");
        arena_clear(&arena);
    }
}

static void files_compare(search_t *self)
{
    revision_t *revision = &self->revision;
    const Pb__Origin *origin = revision->spec->origin;
    Pb__JobSpec common = *revision->spec;
    const char *top = revision_top(revision);
    gather_t gather;

    for (size_t i = 0; i < origin->n_options; i++) {
        const char *attach = origin_value(origin->options[i], "attach");
        const char *exclude = origin_value(origin->options[i], "exclude");

        if (attach && access(attach, F_OK) == 0)
            VECTOR_PUSH(revision->draft.attach, (char *)attach);
        if (exclude)
            option_apply(option_find("exclude"), &revision->draft, exclude);
    }
    common.function = true; /* so only the words that all tasks have are looked at */
    gather_init(&gather, revision->job.jm, revision->spec->directory);
    if (gather_attachments(&gather, &revision->draft) &&
        (revision->spec->function || named_gather(&gather, &common, NULL))) {
        gathered_compare(self, &gather, top);
        others_compare(self, &gather, top);
    }
    gather_free(&gather);
}

static void code_compare(search_t *self)
{
    revision_t *revision = &self->revision;
    const Pb__Code *code = revision->spec->origin->code;
    const char *top = revision_top(revision);

    for (size_t i = 0; code && i < code->n_files; i++) {
        const char *path = code->files[i]->path;
        const char *attached = *path ? file_path_within(top, path + 1) : NULL;

        if ((!attached || manifest_find(&revision->manifest, attached) == MANIFEST_NONE) &&
            code_differs(code->files[i]))
            change_add(self, "'", file_path_within(revision->spec->directory, path) ?: path, "'");
    }
}

/* NAME=HASH of that name, or NULL. */
static const char *variable_find(const Pb__Origin *origin, const char *entry)
{
    for (size_t i = 0; i < origin->n_variables; i++)
        if (strncmp(origin->variables[i], entry, strcspn(entry, "=") + 1) == 0)
            return origin->variables[i];
    return NULL;
}

static void variable_add(search_t *self, const char *entry)
{
    change_add(self, "$", arena_format(&self->all->arena, "%.*s", (int)strcspn(entry, "="), entry),
               "");
}

static void variables_compare(search_t *self)
{
    const Pb__Origin *then = self->revision.spec->origin;
    Pb__Origin now = *then;

    origin_list_variables(&self->revision.draft.arena, &now);
    for (size_t i = 0; i < then->n_variables; i++)
        if (strcmp(variable_find(&now, then->variables[i]) ?: "", then->variables[i]) != 0)
            variable_add(self, then->variables[i]);
    for (size_t i = 0; i < now.n_variables; i++)
        if (!variable_find(then, now.variables[i]))
            variable_add(self, now.variables[i]);
}

/* The latest change to a file in it. Python writes its caches whenever it runs. */
static int64_t tree_changed_at(const char *path)
{
    char *roots[] = {(char *)path, NULL};
    FTS *walk = fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);
    int64_t latest = 0;

    for (FTSENT *found; walk && (found = fts_read(walk));) {
        if (found->fts_info == FTS_D && strcmp(found->fts_name, "__pycache__") == 0)
            fts_set(walk, found, FTS_SKIP);
        else if (found->fts_info == FTS_F || found->fts_info == FTS_SL)
            latest = MAX(latest, changed_at(found->fts_statp));
    }
    if (walk)
        fts_close(walk);
    return latest;
}

static void software_compare(search_t *self, const char *kind, const char *path)
{
    changes_t *all = self->all;
    char real[PATH_MAX];
    size_t i = 0;

    if (!realpath(path, real))
        return;
    while (i < all->folders.count && strcmp(all->folders.at[i].path, real) != 0)
        i++;
    if (i == all->folders.count)
        VECTOR_PUSH(all->folders, (struct looked_through){arena_string(&all->arena, real),
                                                          tree_changed_at(real)});
    if (all->folders.at[i].changed > (int64_t)self->revision.spec->origin->read_at)
        change_add(self, kind, path, "'");
}

static void environment_compare(search_t *self)
{
    const Pb__JobSpec *spec = self->revision.spec;
    const char *image = NULL;

    variables_compare(self);
    for (size_t i = 0; spec->software && i < spec->software->n_folders; i++) {
        const Pb__SoftwareFolder *folder = spec->software->folders[i];

        if (folder->n_packs && folder->n_paths)
            software_compare(self, "the software in '", folder->paths[0]);
    }
    for (size_t i = 0; i < spec->origin->n_options; i++)
        image = origin_value(spec->origin->options[i], "image") ?: image;
    if (image)
        software_compare(self, "the image '", image);
}

const char *changes_find(changes_t *self, jm_t *jm, jm_job_t job)
{
    search_t search = {.all = self};
    revision_t *revision = &search.revision;

    bool opened = revision_open(revision, jm, job);

    self->gave_up =
        !opened && (error_is(FAULT_INTERRUPTED) || strcmp(jm_error_cause(), "unreachable") == 0);
    if (opened && revision->spec->origin &&
        revision->job.info->succeeded < revision->job.info->total && revision_enter(revision)) {
        if (revision->spec->shipped)
            files_compare(&search);
        code_compare(&search);
        environment_compare(&search);
    }
    revision_close(revision);
    return search.count > NAMED
               ? arena_format(&self->arena, "%s and %zu more", search.text, search.count - NAMED)
               : search.text;
}

void changes_free(changes_t *self)
{
    free(self->folders.at);
    arena_clear(&self->arena);
}
