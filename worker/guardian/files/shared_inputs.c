#include "worker/guardian/files/shared_inputs.h"

#include "common/base/fs.h"
#include "common/base/log.h"
#include "common/files/file_path.h"
#include "worker/files/cache_checks.h"
#include "worker/guardian/files/scratch.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define WORTH_SHARING CACHE_CHECKS_LEAST /* making any file takes as long as copying this much */
#define WORTH_MOUNTING (16 * MIB)        /* less is not worth a namespace */

typedef struct {
    shared_inputs_t *inputs;
    const account_t *account;
    int lower;
    fault_t *fault;
} builder_t;

static bool refuse_unmade(const builder_t *self)
{
    return fault_set(self->fault, FAULT_FAILED, "cannot make an overlay's layers in '%s': %m",
                     self->inputs->layers);
}

static bool layers_make(builder_t *self)
{
    static const char *const FOLDERS[] = {".", OVERLAY_LOWER, OVERLAY_UPPER, OVERLAY_WORK};
    shared_inputs_t *inputs = self->inputs;
    const char *layers = inputs->layers;
    arena_t arena = {0};
    bool made = true;

    for (size_t i = 0; made && i < COUNT_OF(FOLDERS); i++)
        made = mkdir(i ? arena_format(&arena, "%s/%s", layers, FOLDERS[i]) : layers, 0700) == 0;
    made = (made &&
            symlink(inputs->links.path, arena_format(&arena, "%s/" OVERLAY_DATA, layers)) == 0) ||
           refuse_unmade(self);

    const char *lower = arena_format(&arena, "%s/" OVERLAY_LOWER "/" OVERLAY_TOP, layers);
    const char *upper = arena_format(&arena, "%s/" OVERLAY_UPPER "/" OVERLAY_TOP, layers);

    made = made && (self->lower = scratch_top_make(lower, self->account, self->fault)) >= 0 &&
           (inputs->upper = scratch_top_make(upper, self->account, self->fault)) >= 0;
    arena_clear(&arena);
    return made;
}

static bool stub_make(const builder_t *self, const Pb__FileEntry *entry)
{
    int fd = openat(self->lower, entry->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

    return fd >= 0 && fs_close(fd, ftruncate(fd, (off_t)entry->size) == 0 &&
                                       overlay_mark_stub(self->inputs->kind, fd,
                                                         digest_name(entry->digest.data).text) &&
                                       file_copy_attributes(fd, entry));
}

/* No task can reach the lower layer, so this need not act as the owner. */
static bool item_add(const builder_t *self, const layout_item_t *item)
{
    const Pb__FileEntry *entry = item->entry;
    const account_t *account = self->account;

    if (item->cache_entry && !cache_links_add(&self->inputs->links, item, self->fault))
        return false;
    return ((item->cache_entry ? stub_make(self, entry)
                               : file_copy_entry(self->lower, entry, NULL)) &&
            (!account->foreign || fchownat(self->lower, entry->path, account->uid, account->gid,
                                           AT_SYMLINK_NOFOLLOW) == 0)) ||
           refuse_unmade(self);
}

static void layers_remove(shared_inputs_t *self, const account_t *account)
{
    char *upper = mem_format("%s/" OVERLAY_UPPER "/" OVERLAY_TOP, self->layers);

    scratch_top_remove(upper, self->upper, account);
    fs_close_quietly(self->upper);
    fs_remove_tree(self->layers);
    cache_links_remove(&self->links);
    free(upper);
    free(self->layers);
    free(self);
}

static shared_inputs_t *inputs_build(const scratch_t *scratch, const placements_t *all,
                                     guardian_t *guardian, fault_t *fault)
{
    shared_inputs_t *self = mem_zeroed(sizeof *self);
    builder_t builder = {self, &scratch->account, -1, fault};

    *self = (shared_inputs_t){guardian->overlays, .layers = mem_format("%s.layers", scratch->path),
                              .upper = -1};

    bool made = cache_links_make(&self->links, guardian, basename(scratch->path), fault) &&
                layers_make(&builder);

    for (size_t i = 0; made && i < all->count; i++)
        made = !all->at[i].shared || item_add(&builder, &all->at[i].item);
    fs_close_quietly(builder.lower);
    if (made && overlay_mount(&self->overlay, self->kind, self->layers, scratch->path, fault))
        return self;
    layers_remove(self, &scratch->account);
    return NULL;
}

void shared_inputs_destroy(shared_inputs_t **self, const account_t *account)
{
    if (!*self)
        return;
    if ((*self)->links.guardian->sandbox.parent == &(*self)->overlay)
        sandbox_drop((*self)->links.guardian);
    namespace_close(&(*self)->overlay);
    layers_remove(*self, account);
    *self = NULL;
}

/* The first guardian to say it leaves a mark, which lasts until workerd starts again. */
static void failure_tell(const guardian_t *guardian, const fault_t *fault)
{
    char *mark = mem_format("%s/" CACHE_LINKS "/told", guardian->state);

    if (mkdir(mark, 0700) == 0)
        log_fault("each slot gets its own copy of large inputs: %s", fault->text);
    free(mark);
}

/* With an empty overlay, so that no file is taken out of its pack or stream in vain. */
static bool kind_find(const scratch_t *scratch, guardian_t *guardian)
{
    fault_t fault;

    guardian->overlays = overlay_kind_for(scratch->base);

    shared_inputs_t *trial = inputs_build(scratch, &(placements_t){0}, guardian, &fault);

    if (trial) {
        shared_inputs_destroy(&trial, &scratch->account);
        return true;
    }
    guardian->overlays = OVERLAY_UNKNOWN;
    failure_tell(guardian, &fault);
    return false;
}

static bool is_shareable(const placed_t *placed)
{
    return placed->item.entry->size >= WORTH_SHARING &&
           strlen(placed->item.entry->path) <= OVERLAY_PATH_LIMIT;
}

bool shared_inputs_pay(const scratch_t *scratch, guardian_t *guardian)
{
    const placements_t *all = &scratch->placed;
    uint64_t saved = 0, spent = WORTH_MOUNTING;

    for (const placed_t *placed = all->at; placed < all->at + all->count; placed++)
        if (placed->stamp.inode)
            spent += WORTH_SHARING;
        else if (is_shareable(placed))
            saved += placed->item.entry->size;
    return saved >= spent &&
           (guardian->overlays != OVERLAY_UNKNOWN || kind_find(scratch, guardian));
}

/* Backwards, since a folder comes before what is in it. */
static void shared_choose(const placements_t *all)
{
    const char *next = NULL;

    for (size_t i = all->count; i-- > 0;) {
        const char *path = all->at[i].item.entry->path;

        all->at[i].shared = is_shareable(&all->at[i]) || (next && file_path_within(path, next));
        if (all->at[i].shared)
            next = path;
    }
}

shared_inputs_t *shared_inputs_new(scratch_t *scratch, guardian_t *guardian)
{
    fault_t fault;

    shared_choose(&scratch->placed);

    shared_inputs_t *self = inputs_build(scratch, &scratch->placed, guardian, &fault);

    for (size_t i = 0; !self && i < scratch->placed.count; i++)
        scratch->placed.at[i].shared = false;
    if (!self && !guardian->preparation.stopped)
        failure_tell(guardian, &fault);
    return self;
}
