/* Values for reports, which stay valid JSON whatever they are given. */
#pragma once

#include "client/lib/jm.h"
#include "common/base/wire.h"

#include <jansson.h>

#define json_put json_object_set_new

json_t *json_bytes(const void *bytes, size_t size);
json_t *json_text(const char *text);
json_t *json_text_or_null(const char *text); /* null for "" */
json_t *json_texts(char *const *texts, size_t count);
json_t *json_resources(Pb__Resource *const *resources, size_t count); /* {NAME: COUNT} */

json_t *json_count_or_null(long count); /* null unless above 0 */

/* Microseconds as seconds; null for 0. */
json_t *json_seconds(uint64_t microseconds);

/* Appends a string in ASCII, or null for NULL. */
void json_write_text(bytes_t *to, const char *text);

/* Ends a public call: releases the report and, if `ok`, gives it as text. */
jm_status_t json_deliver(json_t *report, bool ok, char **text);
