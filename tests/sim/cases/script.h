/* One user who makes one request at a time, on a pool of one-slot workers. */
#pragma once

#include "tests/sim/cluster/caller.h"
#include "tests/sim/studies/pool.h"

void script_open(uint32_t workers, const workload_t *workload);
void script_close(void);

/* Fill in the body that these give, then call script_await. */
void *script_ask(Pb__Message__BodyCase kind);
Pb__Submit *script_submit(uint32_t tasks);
arena_t *script_arena(void);

/* The job that the answer describes, until the next one. */
const Pb__JobInfo *script_await(void);

const Pb__JobInfo *script_describe(uint64_t job);
