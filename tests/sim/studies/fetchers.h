/* A stand-in for the workers' side of transfers, over limited ports. Each host that starts a task
 * fetches the job's blobs, in order, from the sources that the real core names. */
#pragma once

#include "common/transfer/stripes.h"
#include "tests/sim/studies/links.h"
#include "tests/sim/studies/pool.h"

typedef struct fetcher {
    host_t *host;
    uint32_t first_file; /* it needs `files` from here on */
    bool damages, firewalled, serves_none;
    bool first; /* to begin, so that the most others depend on it */
    link_t in, out;

    bool has_task, refused;
    int64_t ended_at;
    uint32_t begun, ended;
    struct fetch *fetches; /* by file */
    VECTOR(struct permit) permits;
    void (*on_other_message)(void *owner, const Pb__Message *message);
    event_t begin;
} fetcher_t;

typedef struct {
    uint64_t file_size;
    uint32_t files, all_files; /* for each host, and for all */
    double rate;               /* of a port, in bytes a microsecond */
    int64_t spread;            /* of the times at which hosts begin */

    VECTOR(fetcher_t *) fetchers;
    link_t manager_out;
    double from_manager, from_workers;
    event_t step;
} lab_t;

extern lab_t lab;

/* Set the first group of fields, then open it. That opens the pool too. */
void lab_open(core_settings_t settings);
void lab_close(void);
fetcher_t *lab_add_fetcher(void);

/* As when its task starts, from `first_file` on. */
void fetcher_begin(fetcher_t *fetcher);
