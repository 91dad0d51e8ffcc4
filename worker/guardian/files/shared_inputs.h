/* Shows a scratch folder's large files from the cache's one copy, through an overlay. A task that
 * changes such a file gets a copy of its own from the kernel. */
#pragma once

#include "worker/guardian/files/cache_links.h"

struct scratch;

typedef struct {
    overlay_kind_t kind;
    namespace_t overlay;
    char *layers;
    int upper; /* where the folder's own files are */
    cache_links_t links;
} shared_inputs_t;

/* Whether to make the folder anew with shared files, and not copy those that it lacks. Where that
 * cannot be done, the worker's log says why, once. */
bool shared_inputs_pay(const struct scratch *scratch, guardian_t *guardian);

/* For an empty folder, whose cache entries have come. The files that it shows, and the folders on
 * their way, become `shared`. NULL if they have to be copied after all. */
shared_inputs_t *shared_inputs_new(struct scratch *scratch, guardian_t *guardian);

/* With all that tasks have left there. Takes NULL. */
void shared_inputs_destroy(shared_inputs_t **self, const account_t *account);
