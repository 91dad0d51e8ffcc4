/* Who may move which files. */
#pragma once

#include "jobmanager/core/state/state.h"

const Pb__Message *permit_check(core_t *core, const sender_t *from, const Pb__Message *message,
                                job_folder_t *folder);
