/* Large bytes that a task needs, as mappings of files that its worker fetches. */
#pragma once

#include "client/lib/connection/task_credential.h"
#include "common/task/runner_protocol.h"

/* A process has at most one runner, and any of its threads may fetch. */
void runner_fetch_open(frames_t *answers, frames_t *results);

/* A task of that job begins, or with 0 ends. */
void runner_fetch_allow(jm_job_t job);

/* All of them or none, each to jm_unmap. */
bool runner_fetch(const runner_file_t *files, size_t count, jm_bytes_t *mappings);

task_stream_reader_t runner_fetch_stream;

/* Privately and writably, to jm_unmap. */
bool runner_map_file(const char *path, jm_bytes_t *mapping);
