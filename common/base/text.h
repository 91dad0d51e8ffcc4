/* Users' bytes as text that is safe to show, whatever the process's locale. */
#pragma once

#include "common/base/arena.h"

#include <stdbool.h>
#include <stdint.h>

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* "s", or "" for 1. */
const char *plural(uint64_t count);

/* Valid UTF-8, as JSON needs: U+FFFD stands for each NUL and each byte that is not. */
char *text_to_utf8(arena_t *arena, const void *bytes, size_t size);

/* One line that a terminal only displays: what is not printable UTF-8 becomes \n, \t or \xHH. */
char *text_for_terminal(arena_t *arena, const void *bytes, size_t size);

/* The columns that a result of text_for_terminal takes. */
size_t text_width(const char *text);

/* How many of its bytes fit in that many columns. */
size_t text_fit(const char *text, size_t columns);

/* As one word for a shell: in the arena, or else the word itself. */
const char *text_quoted(arena_t *arena, const char *word);

/* What follows a byte order mark, or all of it if there is none. */
const char *text_after_bom(const char *text);

/* The list ends with NULL. */
bool text_is_among(const char *text, const char *const *list);

/* Finds what a mistyped word was meant to be. Starts as {.typed = word}; after each choice has been
 * offered, `best` is the nearest, or NULL if none is near. */
typedef struct {
    const char *typed, *best;
    size_t distance;
} text_guess_t;

void text_guess_offer(text_guess_t *guess, const char *choice);
