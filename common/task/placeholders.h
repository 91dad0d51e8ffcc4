/* The placeholders of one task: its values, parts of them, and {#}. */
#pragma once

#include "common/task/task_values.h"

typedef struct {
    task_values_t values;
    const char *task;     /* its number */
    bool parallel_syntax; /* without it, only a value's own name and # are placeholders */
} placeholders_t;

/* What is taken of a value, as of a path. */
typedef enum {
    PART_WHOLE,
    PART_STEM,      /* {/.} */
    PART_FOLDER,    /* {//} */
    PART_BASE,      /* {/} */
    PART_NO_SUFFIX, /* {.} */
    PART_COUNT,
} part_t;

/* It stands for the terms from `first` on: several for {} in a job with several lists. */
typedef struct {
    size_t length; /* in the text; 0 if there is none */
    size_t first, count;
} placeholder_t;

placeholders_t placeholders_of_task(arena_t *arena, const Pb__JobSpec *spec, uint32_t task,
                                    const uint8_t *item, size_t item_size);

/* A term is one part of one value, or the task's number. */
size_t placeholders_term_count(const placeholders_t *self);
const char *placeholders_term(arena_t *arena, const placeholders_t *self, size_t term);

/* How many lists there are to name by number: none for a grid or table. */
size_t placeholders_list_count(const placeholders_t *self);

/* The length of what is in braces, less an ending that asks for a part. */
size_t placeholder_name_length(const char *inside, size_t length);

/* The one that `text` starts with. */
placeholder_t placeholders_match(const placeholders_t *self, const char *text);

bool placeholders_occur(const placeholders_t *self, const char *text);

/* The text with their values in their places: in the arena, or else the text itself. */
char *placeholders_fill(arena_t *arena, const placeholders_t *self, char *text);

typedef VECTOR(char *) words_t;

/* Adds an argument, filled. The values of several lists become an argument each, unless the text
 * has blanks, as the script of `sh -c` has. */
void placeholders_fill_argument(arena_t *arena, const placeholders_t *self, char *text,
                                words_t *words);
