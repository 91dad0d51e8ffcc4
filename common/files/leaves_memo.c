#include "common/files/leaves_memo.h"

#include <errno.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#define HASH_STEP (8 * MIB)
#define MEMO_LIMIT (8 * MIB) /* of leaves, beyond the newest file's: those of 64 GiB */
#define FILE_COST 256

typedef struct {
    digest_t key;         /* first, for the tree */
    digester_t *digester; /* until the leaves are known */
    leaves_t leaves;
} file_t;

static int key_order(const void *one, const void *other)
{
    return memcmp(one, other, sizeof(digest_t));
}

static void file_free(void *file)
{
    digester_destroy(&((file_t *)file)->digester);
    free(((file_t *)file)->leaves.hashes.at);
    free(file);
}

void leaves_memo_clear(leaves_memo_t *self)
{
    tdestroy(self->files, file_free);
    *self = (leaves_memo_t){0};
}

static file_t *file_find(const leaves_memo_t *self, const digest_t *key)
{
    file_t **found = tfind(key, &self->files, key_order);

    return found ? *found : NULL;
}

void leaves_memo_forget(leaves_memo_t *self, const digest_t *key)
{
    file_t *file = file_find(self, key);

    if (!file)
        return;
    tdelete(key, &self->files, key_order);
    file_free(file);
}

static file_t *file_add(leaves_memo_t *self, const digest_t *key, digester_t *digester)
{
    file_t *file = mem_zeroed(sizeof *file);

    if (self->bytes > MEMO_LIMIT)
        leaves_memo_clear(self);
    *file = (file_t){*key, .digester = digester};
    tsearch(file, &self->files, key_order);
    self->bytes += FILE_COST;
    return file;
}

static void file_finish(leaves_memo_t *self, file_t *file)
{
    uint64_t size = digester_size(file->digester);
    merkle_tree_t tree = digester_finish_tree(&file->digester);

    file->leaves = leaves_of_tree(&tree, size);
    self->bytes += file->leaves.hashes.count;
    free(tree.nodes.at);
}

void leaves_memo_put(leaves_memo_t *self, const digest_t *key, digester_t **digester)
{
    leaves_memo_forget(self, key);
    file_finish(self, file_add(self, key, *digester));
    *digester = NULL;
}

const leaves_t *leaves_memo_get(leaves_memo_t *self, const digest_t *key, int fd, uint64_t size)
{
    file_t *file = file_find(self, key) ?: file_add(self, key, digester_new());

    if (!file->digester)
        return &file->leaves;

    uint64_t from = digester_size(file->digester), to = MIN(from + HASH_STEP, size);

    if (from > to || !digester_add_file_in_threads(file->digester, fd, from, to)) {
        int cause = from > to ? ENODATA : errno;

        leaves_memo_forget(self, key);
        errno = cause;
        return NULL;
    }
    if (to < size) {
        errno = EINPROGRESS;
        return NULL;
    }
    file_finish(self, file);
    return &file->leaves;
}
