/* The records that most jobs never have. */
#pragma once

#include "jobmanager/core/state/state.h"

size_t note_index_after(const job_t *job, uint32_t number);
void apply_extra(core_t *core, const record_t *record);
