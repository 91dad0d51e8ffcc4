/* A flow file, read and checked. An error names the line. */
#pragma once

#include "client/lib/flow/flow.h"

/* All of a file, or for "-" of standard input. */
bool flow_text_read(const char *path, size_t limit, bytes_t *text);

/* Whether it has steps, and begins as none of the planner's other inputs. */
bool flow_file_recognise(const bytes_t *text);

/* NULL on an error. */
flow_t *flow_file_parse(const char *path, const bytes_t *text, const jm_hooks_t *hooks);
