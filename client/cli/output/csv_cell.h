/* A value as a cell of CSV, which a spreadsheet takes as text or a number, never as a formula. */
#pragma once

#include <stdio.h>

void csv_cell_write(FILE *to, const char *value);
