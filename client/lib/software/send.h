/* Describes a job's software for its workers, and gives the manager what they may lack. */
#pragma once

#include "client/lib/connection/cluster.h"
#include "client/lib/software/software.h"

typedef struct {
    jm_t *jm;
    const uint8_t *job_key;
    bool insists;  /* whatever the workers seem to have */
    bool in_place; /* so its workers have the network filesystems */
    bool dry_run;
    bool spare; /* as in Put: the job goes with its program */
    bool quiet; /* unless something new is sent */
} software_order_t;

/* In the software's arena. NULL for an error. */
Pb__Software *software_send(software_t *software, const software_order_t *order);
