#include "client/lib/reports/report.h"

#include "client/lib/connection/error.h"
#include "common/base/limits.h"
#include "common/base/text.h"

#include <stdlib.h>
#include <string.h>

/* It lies before each report, so that one call frees any kind and one writes any kind. */
typedef struct {
    arena_t arena;
    report_to_json_t *to_json;
    max_align_t report[];
} header_t;

static header_t *header_of(const void *report)
{
    return (header_t *)((const char *)report - offsetof(header_t, report));
}

void *report_new(size_t size, report_to_json_t *to_json)
{
    header_t *header = mem_zeroed(sizeof *header + size);

    header->to_json = to_json;
    return header->report;
}

arena_t *report_arena(void *report)
{
    return &header_of(report)->arena;
}

void jm_report_free(void *report)
{
    if (!report)
        return;
    arena_clear(report_arena(report));
    free(header_of(report));
}

jm_status_t jm_report_to_json(const void *report, char **json)
{
    return json_deliver(header_of(report)->to_json(report), json);
}

const char *report_text(arena_t *arena, const char *text)
{
    return *text ? text_to_utf8(arena, text, strlen(text)) : "";
}

jm_texts_t report_texts(arena_t *arena, char *const *texts, size_t count)
{
    const char **copies = (const char **)arena_alloc(arena, count * sizeof *copies);

    for (size_t i = 0; i < count; i++)
        copies[i] = report_text(arena, texts[i]);
    return (jm_texts_t){copies, count};
}

jm_resources_t report_resources(arena_t *arena, Pb__Resource *const *resources, size_t count)
{
    jm_resource_t *copies = arena_alloc(arena, count * sizeof *copies);

    for (size_t i = 0; i < count; i++)
        copies[i] = (jm_resource_t){report_text(arena, resources[i]->name), resources[i]->count};
    return (jm_resources_t){copies, count};
}

double report_seconds(uint64_t microseconds)
{
    return (double)microseconds / SECOND;
}

void *report_keep_if(void *report, bool ok)
{
    if (ok)
        return report;
    jm_report_free(report);
    return NULL;
}

jm_status_t report_deliver(void *report, char **json)
{
    *json = NULL;

    jm_status_t status = report ? jm_report_to_json(report, json) : error_status(false);

    jm_report_free(report);
    return status;
}
