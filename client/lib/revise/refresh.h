/* Takes a job's files and environment again, as a submit would. */
#pragma once

#include "client/lib/revise/revision.h"

/* The draft's variables and the options that chose its files, before any new ones are applied. */
bool refresh_begin(revision_t *self, const jm_spec_t *changes);

/* Sends what the manager lacks, and completes the draft's spec. */
bool refresh_finish(revision_t *self);
