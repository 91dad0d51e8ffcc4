/* The memory behind the structures of jm_reports.h, and their way to JSON. */
#pragma once

#include "client/lib/connection/json.h"
#include "common/base/wire.h"

typedef json_t *report_to_json_t(const void *report);

/* All zeroes. */
void *report_new(size_t size, report_to_json_t *to_json);

/* What is put here is freed with the report. */
arena_t *report_arena(void *report);

/* Copies in an arena, as valid UTF-8. */
const char *report_text(arena_t *arena, const char *text);
jm_texts_t report_texts(arena_t *arena, char *const *texts, size_t count);
jm_resources_t report_resources(arena_t *arena, Pb__Resource *const *resources, size_t count);

double report_seconds(uint64_t microseconds);

/* The report if `ok`; else frees it and gives NULL. */
void *report_keep_if(void *report, bool ok);

/* Ends a jm_report_ call: gives the report as text and frees it. NULL is one that failed. */
jm_status_t report_deliver(void *report, char **json);
