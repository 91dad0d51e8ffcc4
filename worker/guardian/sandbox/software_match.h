/* Compares a job's software with this machine's own. It fetches and mounts nothing. */
#pragma once

#include "worker/guardian/guardian.h"

typedef VECTOR(const char *) software_texts_t;

typedef struct {
    VECTOR(const Pb__SoftwareFolder *) folders; /* that it lacks */
    software_texts_t libraries;                 /* the names of those that it lacks */
    software_texts_t own_folders; /* where it has libraries that a shipped program would miss */
    VECTOR(const Pb__SharedLibrary *) displaced; /* it has other files at their paths */
} software_lacks_t;

/* Call it as the job's account. False if the job cannot run here, and the fault then says why, as
 * "it ...". */
bool software_match(guardian_t *guardian, software_lacks_t *lacks, fault_t *fault);
void software_lacks_free(const software_lacks_t *self);
