/* What a Submit or an Append has to be. */
#pragma once

#include "common/base/fault.h"
#include "jobmanager/core/requests/request.h"

bool terms_check(const Pb__JobSpec *spec, const Pb__JobOptions *options, fault_t *fault);
bool priority_check(core_t *core, const request_t *request, int32_t priority);
bool submit_takes_items(const Pb__Submit *submit);
bool submit_check(const Pb__Submit *submit, uint32_t *count, fault_t *fault);
bool append_check(const request_t *request, const job_t *job, fault_t *fault);
bool dependencies_check(core_t *core, const request_t *request, const Pb__JobOptions *options,
                        uint32_t count);
