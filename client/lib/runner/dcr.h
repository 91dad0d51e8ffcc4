/* What the decompose and reduce tasks are told, in their environment. */
#pragma once

#include "client/lib/connection/error.h"

#define DCR_STAGE "JM_DCR_STAGE"
#define DCR_DECOMPOSE "JM_DCR_DECOMPOSE"
#define DCR_COMPUTE "JM_DCR_COMPUTE"
#define DCR_STREAM "JM_DCR_STREAM" /* the one that holds a piece's result */
#define DCR_BACKLOG "JM_DCR_BACKLOG"
#define DCR_COMMUTATIVE "JM_DCR_COMMUTATIVE"

/* 0 if the variable is not set. */
uint64_t dcr_told(const char *variable);

/* With the task's own credential, if it is that stage's. */
bool dcr_connect(jm_dcr_stage_t stage, jm_t **jm);

/* After a pause, true if the status only says that the manager is away. A task outlasts that. */
bool dcr_must_repeat(jm_status_t status);

/* Sets `status` from the call, which is made again for as long as the manager is away. */
#define DCR_PERSIST(status, call) while (dcr_must_repeat((status) = (call)))

/* False if reading them ever failed, so that a reduce that overlooked it gives no answer. */
bool results_check(const jm_results_t *results);
