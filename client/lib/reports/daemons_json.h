/* The reports of a cluster's daemons, and of a host's, as JSON. */
#pragma once

#include "client/lib/reports/report.h"

report_to_json_t cluster_json, host_json;
