/* What each view of the dashboard is drawn from, as JSON. */
#pragma once

#include "client/watch/http.h"
#include "client/web/table.h"
#include "client/web/tail.h"
#include "client/web/tally.h"

#define VIEWS_KEPT 8 /* jobs, and outputs, that can be followed at once */
#define TABLES_KEPT 3

typedef struct {
    jm_job_t job;
    uint32_t task;
    jm_stream_t stream;
    double ended; /* of the task, for its files */
    int64_t used_at;
} view_key_t;

typedef struct {
    source_t source;
    view_key_t tally_keys[VIEWS_KEPT], tail_keys[VIEWS_KEPT];
    tally_t tallies[VIEWS_KEPT];
    tail_t tails[VIEWS_KEPT];
    view_key_t table_keys[TABLES_KEPT], file_keys[VIEWS_KEPT];
    table_t tables[TABLES_KEPT];
    json_t *files[VIEWS_KEPT];
} views_t;

/* {cluster, now} and the view's own members; or NULL, with the fault in the source. */
json_t *views_get(views_t *self, const char *name, http_request_t *request);
void views_clear(views_t *self);
