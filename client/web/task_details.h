/* A task's values and result files. NULL leaves the fault in the source. */
#pragma once

#include "client/watch/http.h"
#include "client/watch/source.h"

/* [[name, value]] */
json_t *task_details_values(source_t *source, arena_t *arena, jm_job_t job, uint32_t task);

/* {shown: [{path, size}], has_more} */
json_t *task_details_files(source_t *source, arena_t *arena, jm_job_t job, uint32_t task);

/* The bytes of the file that the request names by id, task and path. They are read from the manager
 * as the browser takes them. */
struct MHD_Response *task_details_download(source_t *source, http_request_t *request);
