/* A job's report as JSON. */
#pragma once

#include "client/lib/reports/report.h"

/* Appends what every user may see, in ASCII and on one line, and leaves a NUL after it. */
void job_json_write(bytes_t *to, const jm_job_report_t *job);

report_to_json_t job_json;
