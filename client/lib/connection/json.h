/* The values of reports as JSON. */
#pragma once

#include "client/lib/jm.h"
#include "common/base/mem.h"

#include <jansson.h>

#define json_put json_object_set_new

json_t *json_text_or_null(const char *text); /* null for "" */
json_t *json_count_or_null(uint64_t count);  /* null for 0 */
json_t *json_seconds(double seconds);        /* null for 0 */
json_t *json_texts(jm_texts_t texts);
json_t *json_resources(jm_resources_t resources); /* {NAME: COUNT} */

/* Appends a string in ASCII, whatever its bytes, or null for NULL. */
void json_write_text(bytes_t *to, const char *text);

/* Ends a public call: gives the value as text, and releases it. */
jm_status_t json_deliver(json_t *value, char **text);
