/* What a runner does around each task, in case it is one of a group. */
#pragma once

#include "client/octave/native/binding.h"

void labs_begin(const jm_call_t *call);
void labs_end(bool succeeded);
