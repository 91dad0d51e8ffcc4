/* Reads a task's FILES stream, as proto/files.proto describes it, into parts. */
#pragma once

#include "client/lib/connection/items.h"
#include "client/lib/fetch/delivery.h"

/* Fills in the delivery's files, which are whole and checked unless it is false. Either way the
 * caller discards their parts. */
bool unpack_results(fetch_t *fetch, items_t *job, const jm_task_t *task, delivery_t *delivery);
