/* One page of a table's rows, filtered and sorted. */
#pragma once

#include "client/watch/http.h"
#include "client/web/table.h"

/* The request may have:
 *   state  only tasks in that state
 *   find   words, each of which is NAME=VALUE, or part of a value, a worker's name or an outcome
 *   sort   task, outcome, attempts, time, memory, worker, or a column's number from 0
 *   order  down
 *   from   how many rows to pass over
 * Gives {columns: [], read, behind, matches, from, page_size,
 *        rows: [{task, values: [], state, text, attempts, seconds, memory, worker}]} */
json_t *table_page(const table_t *table, http_request_t *request);
