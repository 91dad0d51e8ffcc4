/* Takes what a process on this machine names by its path. It touches none of the file store's
 * memory, and so may run beside it. */
#pragma once

#include "jobmanager/files/names.h"

typedef struct {
    stored_name_t name;
    const Pb__Put *put; /* with `local` */
    bool taken;         /* it is on disk for good; otherwise nothing was stored */
} local_offer_t;

/* Gives a Put the bytes that its `local` names, or else none. */
void file_store_take_piece(Pb__Put *put, arena_t *arena);

/* The offers share their syncs. `reserve` is as for file_store_new. */
void file_store_take_local(local_offer_t *const *offers, size_t count, uint64_t reserve);
