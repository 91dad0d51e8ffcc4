#include "client/lib/submit/axes.h"

#include "client/lib/connection/error.h"
#include "common/base/limits.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS_LIMIT 18 /* so that no difference overflows */
#define MIXED_RANGE_LIMIT 10000U

typedef struct {
    int64_t first, last, step;
    uint32_t width;
} span_t;

typedef struct {
    char *text;
    bool numeric;
    Pb__NumberRun run;
} piece_t;

typedef VECTOR(piece_t) pieces_t;

/* `width` is that of a number written with leading zeros, else 0. */
static bool number_take(const char **text, int64_t *number, uint32_t *width)
{
    const char *digits = *text + (**text == '-');
    size_t count = strspn(digits, "0123456789");

    if (count == 0 || count > DIGITS_LIMIT)
        return false;
    *number = strtoll(*text, NULL, 10);
    *width = digits[0] == '0' && count > 1 ? (uint32_t)(digits + count - *text) : 0;
    *text = digits + count;
    return true;
}

static bool span_parse(const char *text, span_t *span)
{
    uint32_t ignored;

    *span = (span_t){.step = 1};
    if (!number_take(&text, &span->first, &span->width))
        return false;
    span->last = span->first;
    if (*text != '-')
        return *text == '\0';
    text++;
    if (!number_take(&text, &span->last, &ignored))
        return false;
    if (*text != ':')
        return *text == '\0';
    text++;
    return number_take(&text, &span->step, &ignored) && *text == '\0';
}

static bool run_from_span(const span_t *span, const char *text, Pb__NumberRun *run)
{
    if (span->last < span->first)
        return error_set(FAULT_INPUT, "the range '%s' runs backwards", text);
    if (span->step <= 0)
        return error_set(FAULT_INPUT, "the step of '%s' must be 1 or more", text);

    int64_t count = (span->last - span->first) / span->step + 1;

    if (count > JOB_TASKS_LIMIT)
        return error_set(FAULT_INPUT, "'%s' is too many: a job can have at most %u tasks", text,
                         JOB_TASKS_LIMIT);
    *run = (Pb__NumberRun)PB__NUMBER_RUN__INIT;
    run->first = span->first;
    run->step = span->step;
    run->count = (uint32_t)count;
    run->width = span->width;
    return true;
}

static char *blanks_trim(char *text)
{
    text += strspn(text, " \t\r\n");
    for (size_t end = strlen(text); end > 0 && strchr(" \t\r\n", text[end - 1]);)
        text[--end] = '\0';
    return text;
}

static bool pieces_parse(arena_t *arena, const char *text, pieces_t *pieces)
{
    char *rest = arena_string(arena, text);

    while (rest) {
        piece_t piece = {.text = blanks_trim(strsep(&rest, ","))};
        span_t span;

        if (!piece.text[0])
            return error_set(FAULT_INPUT, "a value is missing in '%s'", text);
        piece.numeric = span_parse(piece.text, &span);
        if (piece.numeric && !run_from_span(&span, piece.text, &piece.run))
            return false;
        VECTOR_PUSH(*pieces, piece);
    }
    return true;
}

static const piece_t *pieces_first_word(const pieces_t *pieces)
{
    for (size_t i = 0; i < pieces->count; i++)
        if (!pieces->at[i].numeric)
            return &pieces->at[i];
    return NULL;
}

static Pb__Axis *axis_of_numbers(arena_t *arena, const pieces_t *pieces)
{
    Pb__Axis *axis = WIRE_NEW(arena, axis);

    axis->n_numbers = pieces->count;
    axis->numbers = arena_alloc(arena, pieces->count * sizeof *axis->numbers);
    for (size_t i = 0; i < pieces->count; i++)
        axis->numbers[i] = arena_copy(arena, &pieces->at[i].run, sizeof pieces->at[i].run);
    return axis;
}

/* Ranges among words are written out, since an axis does not interleave the two. */
static Pb__Axis *axis_of_words(arena_t *arena, const pieces_t *pieces)
{
    Pb__Axis *axis = WIRE_NEW(arena, axis);
    size_t total = 0;

    for (size_t i = 0; i < pieces->count; i++)
        total += pieces->at[i].numeric ? pieces->at[i].run.count : 1;
    if (total - pieces->count > MIXED_RANGE_LIMIT) {
        fault_record(error_fault(), FAULT_INPUT, "ranges among words can have at most %u values",
                     MIXED_RANGE_LIMIT);
        return NULL;
    }
    axis->words = arena_alloc(arena, total * sizeof *axis->words);
    for (const piece_t *piece = pieces->at; piece < pieces->at + pieces->count; piece++) {
        if (!piece->numeric)
            axis->words[axis->n_words++] = piece->text;
        for (uint32_t i = 0; piece->numeric && i < piece->run.count; i++)
            axis->words[axis->n_words++] = arena_format(arena, "%0*" PRId64, (int)piece->run.width,
                                                        piece->run.first + piece->run.step * i);
    }
    return axis;
}

Pb__Axis *axis_from_array(arena_t *arena, const char *text)
{
    pieces_t pieces = {0};
    Pb__Axis *axis = NULL;

    if (pieces_parse(arena, text, &pieces)) {
        const piece_t *word = pieces_first_word(&pieces);

        if (word)
            fault_record(error_fault(), FAULT_INPUT,
                         "'%s' is not a number or a range: write 1-100, 0-90:10 or 1,5,7-9",
                         word->text);
        else
            axis = axis_of_numbers(arena, &pieces);
    }
    free(pieces.at);
    return axis;
}

bool placeholder_name_check(const char *name)
{
    if (strcmp(name, "#") == 0 || strpbrk(name, "{}") || strlen(name) > NAME_LIMIT)
        return error_set(FAULT_INPUT,
                         "'%s' cannot name a placeholder: use up to %u bytes, with no braces", name,
                         NAME_LIMIT);
    return true;
}

Pb__Axis *axis_from_grid(arena_t *arena, const char *text)
{
    char *values = arena_string(arena, text);
    char *name = blanks_trim(strsep(&values, "="));
    pieces_t pieces = {0};
    Pb__Axis *axis = NULL;

    if (!values || !name[0])
        fault_record(error_fault(), FAULT_INPUT, "'%s' is not NAME=A,B,C or NAME=1-5", text);
    else if (placeholder_name_check(name) && pieces_parse(arena, values, &pieces))
        axis = pieces_first_word(&pieces) ? axis_of_words(arena, &pieces)
                                          : axis_of_numbers(arena, &pieces);
    if (axis)
        axis->name = name;
    free(pieces.at);
    return axis;
}
