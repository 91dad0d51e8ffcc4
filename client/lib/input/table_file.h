/* A CSV or TSV file with a header, a row at a time, in flat memory. */
#pragma once

#include "client/lib/input/braces.h"
#include "common/base/fault.h"

typedef struct table_file table_file_t;

/* Reads as far as the header. A column that the command names in another letter case gets the
 * command's spelling. */
table_file_t *table_file_open(const char *path, const braces_t *braces, fault_t *fault);
void table_file_close(table_file_t **self);

const char *const *table_file_columns(const table_file_t *self, size_t *count);

/* For messages. A table is titled if text above its header was passed over. */
const char *table_file_name(const table_file_t *self);
size_t table_file_header_line(const table_file_t *self);
bool table_file_is_titled(const table_file_t *self);

/* Once it is read: whether its first row has no number, and has text above one of the second's. */
bool table_file_may_have_units(const table_file_t *self);

/* A value for each column, good until the next call. NULL at the end, and with `fault` set on an
 * error. */
const char *const *table_file_next(table_file_t *self, fault_t *fault);
