/* What each of a job's tasks takes, from the text of its options. */
#pragma once

#include "client/lib/submit/draft.h"

/* Made at the first call. */
Pb__Needs *needs_of(draft_t *draft);

bool needs_set_cpus(draft_t *draft, const char *text);
bool needs_set_memory(draft_t *draft, const char *text);

/* "2", "0.5", or "0-1" for one if there is one free. */
bool needs_set_gpus(draft_t *draft, const char *text);
bool needs_set_gpu_memory(draft_t *draft, const char *text);

/* NAME=N or NAME. It replaces an earlier count, and 0 takes that away. */
bool needs_add_resource(draft_t *draft, const char *text);
