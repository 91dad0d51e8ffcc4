/* What a job keeps of where its files and environment came from, so that they can be taken again.
 */
#pragma once

#include "client/lib/submit/draft.h"

/* Before the draft's software and files are read. */
void origin_note(draft_t *draft);

/* NAME=HASH for each variable that a job with those options would now take from this process. */
void origin_list_variables(arena_t *arena, Pb__Origin *origin);

/* What follows NAME= in one of its options, or NULL if that is another. */
const char *origin_value(const char *option, const char *name);
