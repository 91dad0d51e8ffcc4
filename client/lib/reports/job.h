/* A job's report, from the manager's account of it. */
#pragma once

#include "client/lib/reports/report.h"

/* What every user may see. It points into `info`, and its text is as it came. */
jm_job_report_t job_report_borrow(const Pb__JobInfo *info);
jm_listed_t job_listed(const Pb__JobInfo *info);

/* A report of its own, with details if `info` has them. */
jm_job_report_t *job_report_new(const Pb__JobInfo *info);
