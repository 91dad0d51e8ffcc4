/* A guardian's turn at an open cache entry (worker/files/cache_checks.h). While one slot reads it
 * through, or copies from it for all, the others wait. */
#pragma once

#include "worker/files/cache_checks.h"
#include "worker/guardian/guardian.h"

typedef enum {
    CACHE_TURN_PREPARES, /* for a task, whose stop ends the turn or the wait for it */
    CACHE_TURN_PERSISTS, /* it takes no orders */
} cache_turn_kind_t;

/* False only after a stop. */
bool cache_turn_begin(cache_check_t *turn, guardian_t *guardian, int fd, cache_turn_kind_t kind);
void cache_turn_end(cache_check_t *turn, guardian_t *guardian);

/* A whole turn: whether the entry is sound; if it is damaged it is discarded. A turn that prepares
 * also marks it as used. */
bool cache_turn_check(guardian_t *guardian, const cache_entry_t *cache_entry, int fd,
                      cache_turn_kind_t kind);

/* For file_source_t.go_on, with the guardian. */
bool cache_turn_may_go_on(void *guardian);
