/* What a job keeps of where its files and environment came from, so that they can be taken again.
 */
#pragma once

#include "client/lib/submit/draft.h"

/* Before the draft's software and files are read. */
void origin_note(draft_t *draft);

/* Adds the draft's --env options to the origin that it has, for a later refresh to keep. */
void origin_extend(draft_t *draft);

/* Whether an --env among those options is for the variable of `entry`, which is NAME[=...]. */
bool origin_sets_variable(char *const *options, size_t count, const char *entry);

/* NAME=HASH for each variable that a job with those options would now take from this process. */
void origin_list_variables(arena_t *arena, Pb__Origin *origin);

/* What follows NAME= in one of its options, or NULL if that is another. */
const char *origin_value(const char *option, const char *name);
