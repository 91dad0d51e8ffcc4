/* Reading a stream that is stored on the manager. */
#pragma once

#include "common/base/wire.h"

Pb__FileRef stream_ref(uint64_t job, uint32_t task, uint32_t attempt, Pb__Stream stream);

/* Whether it is what was asked for, from a complete stream of that size, and true to its proof.
 * A part of a piece has no proof: the manager has checked it. */
bool stream_chunk_is_sound(const Pb__Chunk *chunk, uint64_t offset, uint64_t stream_size);

/* Names the job and the task, and says what to do. */
char *stream_damage_words(arena_t *arena, const Pb__FileRef *file);
