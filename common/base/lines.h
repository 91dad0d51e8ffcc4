/* The lines of a text file or of standard input, as people save them, in flat memory. */
#pragma once

#include "common/base/fault.h"

typedef struct lines lines_t;

/* "-" is standard input. */
lines_t *lines_open(const char *path, fault_t *fault);
void lines_close(lines_t **self);

/* The next line without BOM or line end (LF, CRLF or CR), good until the next call.
 * NULL at the end, and with `fault` set on an error. */
const char *lines_next(lines_t *self, fault_t *fault);

/* Whether it opens or closes a block of Markdown, as text copied from a page may. */
bool lines_is_fence(const char *line);

/* Of the line last returned. */
size_t lines_number(const lines_t *self);

/* The file's name, for messages. */
const char *lines_name(const lines_t *self);
