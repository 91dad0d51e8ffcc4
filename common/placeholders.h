/* The placeholders of one task: its values, and then {#}. */
#pragma once

#include "common/task_values.h"

typedef struct {
    task_values_t values;
    const char *task; /* its number */
} placeholders_t;

size_t placeholders_count(const placeholders_t *self);
const char *placeholders_value(const placeholders_t *self, size_t index);

/* The length of the placeholder that `text` starts with, or 0. */
size_t placeholders_match(const placeholders_t *self, const char *text, size_t *index);

bool placeholders_occur(const placeholders_t *self, const char *text);

/* The text with their values in their places: in the arena, or else the text itself. */
char *placeholders_fill(arena_t *arena, const placeholders_t *self, char *text);
