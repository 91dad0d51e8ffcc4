/* Takes what a process on this machine names by its path. */
#pragma once

#include "jobmanager/files/names.h"

/* Gives a Put the bytes that its `local` names, or else none. */
void file_store_take_piece(Pb__Put *put, arena_t *arena);

/* Of a Put whose `local` offers a whole file. True once that is on disk for good; otherwise nothing
 * was stored. `reserve` is as for file_store_new. */
bool file_store_take_local(const stored_name_t *name, const Pb__Put *put, uint64_t reserve);
