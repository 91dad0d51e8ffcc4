/* The personal cluster's report. */
#include "client/lib/connection/personal.h"
#include "client/lib/reports/report.h"

static json_t *local_json(const void *report)
{
    const jm_local_report_t *self = report;

    return json_pack("{sb so so so ss}", "running", self->running, "manager_pid",
                     json_count_or_null(self->manager_pid), "worker_pid",
                     json_count_or_null(self->worker_pid), "slots", json_count_or_null(self->slots),
                     "folder", self->folder);
}

jm_status_t jm_get_local_report(jm_local_report_t **report)
{
    *report = report_new(sizeof **report, local_json);
    personal_describe(report_arena(*report), *report);
    return JM_OK;
}

jm_status_t jm_report_local(char **json)
{
    jm_local_report_t *report;

    jm_get_local_report(&report);
    return report_deliver(report, json);
}
