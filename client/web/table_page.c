#include "client/web/table_page.h"

#include "common/base/limits.h"
#include "common/base/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define PAGE_ROWS 50
#define WORDS_LIMIT 16
#define ANY_COLUMN SIZE_MAX

typedef enum {
    BY_TASK,
    BY_OUTCOME,
    BY_ATTEMPTS,
    BY_TIME,
    BY_MEMORY,
    BY_WORKER,
    BY_VALUE,
} sort_t;

typedef struct {
    const char *text;
    size_t column; /* whose value it must be */
} word_t;

typedef struct {
    const table_t *table;
    unsigned states; /* a bit for each */
    word_t words[WORDS_LIMIT];
    size_t word_count;
    sort_t sort;
    size_t sort_column;
    bool is_down;
} query_t;

/* What a row is sorted by. Numbers come before texts, and what has neither is always last. */
typedef struct {
    double number;
    const char *text;
    uint32_t task;
} rank_t;

typedef VECTOR(rank_t) ranks_t;

static word_t word_parse(const table_t *table, const char *text)
{
    size_t length = strcspn(text, "=");

    for (size_t i = 0; text[length] && i < table->columns.count; i++)
        if (strncmp(table->columns.at[i], text, length) == 0 && !table->columns.at[i][length])
            return (word_t){text + length + 1, i};
    return (word_t){text, ANY_COLUMN};
}

static void sort_parse(query_t *self, const char *name)
{
    static const char *const NAMES[] = {"task", "outcome", "attempts", "time", "memory", "worker"};
    uint64_t column;

    for (sort_t sort = 0; sort < COUNT_OF(NAMES); sort++)
        if (strcmp(name, NAMES[sort]) == 0)
            self->sort = sort;
    if (self->table->columns.count &&
        units_parse_count(name, 0, self->table->columns.count - 1, &column, &(fault_t){0})) {
        self->sort = BY_VALUE;
        self->sort_column = column;
    }
}

static query_t query_parse(const table_t *table, http_request_t *request)
{
    query_t self = {table, ~0U, .is_down = strcmp(http_argument(request, "order"), "down") == 0};
    char *rest = arena_string(&request->arena, http_argument(request, "find"));

    for (jm_task_state_t state = 0; state <= JM_TASK_SKIPPED; state++)
        if (strcmp(http_argument(request, "state"), jm_task_state_name(state)) == 0)
            self.states = 1U << state;
    for (const char *word; self.word_count < WORDS_LIMIT && (word = strsep(&rest, " "));)
        if (*word)
            self.words[self.word_count++] = word_parse(table, word);
    sort_parse(&self, http_argument(request, "sort"));
    return self;
}

static const char *row_text(const table_row_t *row)
{
    return row->state == JM_TASK_FAILED ? jm_reason_text(row->reason, row->code) : "";
}

static bool row_has_word(const table_t *table, const table_row_t *row, word_t word)
{
    if (word.column != ANY_COLUMN)
        return strcmp(table_value(table, row, word.column), word.text) == 0;
    for (size_t i = 0; i < table->columns.count; i++)
        if (strstr(table_value(table, row, i), word.text))
            return true;
    return strstr(table->workers.at[row->worker], word.text) || strstr(row_text(row), word.text);
}

static bool row_matches(const query_t *self, const table_row_t *row)
{
    bool matches = self->states >> row->state & 1;

    for (size_t i = 0; matches && i < self->word_count; i++)
        matches = row_has_word(self->table, row, self->words[i]);
    return matches;
}

static rank_t rank_of_value(const char *value, uint32_t task)
{
    char *end;
    double number = strtod(value, &end);

    if (!*value)
        return (rank_t){NAN, NULL, task};
    return *end || isnan(number) ? (rank_t){NAN, value, task} : (rank_t){number, NULL, task};
}

/* Failures come first, and those of one cause together. */
static double outcome_place(const table_row_t *row)
{
    if (row->state == JM_TASK_FAILED)
        return (row->reason << 16) + row->code;
    return (double)UINT32_MAX - row->state;
}

static rank_t rank_of(const query_t *self, uint32_t task)
{
    const table_row_t *row = &self->table->rows.at[task - 1];

    switch (self->sort) {
    case BY_OUTCOME:
        return (rank_t){outcome_place(row), NULL, task};
    case BY_ATTEMPTS:
        return (rank_t){row->attempts, NULL, task};
    case BY_TIME:
        return (rank_t){row->seconds < 0 ? NAN : row->seconds, NULL, task};
    case BY_MEMORY:
        return (rank_t){row->memory_kib ? (double)row->memory_kib : NAN, NULL, task};
    case BY_WORKER:
        return (rank_t){NAN, row->worker ? self->table->workers.at[row->worker] : NULL, task};
    case BY_VALUE:
        return rank_of_value(table_value(self->table, row, self->sort_column), task);
    default:
        return (rank_t){task, NULL, task};
    }
}

static int rank_compare(const void *one, const void *other, void *query)
{
    const rank_t *a = one, *b = other;
    bool a_lacks = !a->text && isnan(a->number), b_lacks = !b->text && isnan(b->number);
    int order = a->text && b->text   ? strverscmp(a->text, b->text)
                : a->text || b->text ? (a->text ? 1 : -1)
                                     : (a->number > b->number) - (a->number < b->number);

    if (a_lacks != b_lacks)
        return a_lacks - b_lacks;
    order = order ?: (a->task > b->task) - (a->task < b->task);
    return ((const query_t *)query)->is_down ? -order : order;
}

static void ranks_trim(query_t *self, ranks_t *ranks, size_t wanted)
{
    if (ranks->count)
        qsort_r(ranks->at, ranks->count, sizeof *ranks->at, rank_compare, self);
    ranks->count = MIN(ranks->count, wanted);
}

/* Keeps the first `wanted`, without sorting all, and gives how many match. */
static size_t ranks_choose(query_t *self, ranks_t *ranks, size_t wanted)
{
    size_t total = self->table->rows.count, matches = 0;
    bool has_last = false;

    for (size_t i = 0; i < total; i++) {
        uint32_t task = (uint32_t)(self->is_down ? total - i : i + 1);

        if (!row_matches(self, &self->table->rows.at[task - 1]))
            continue;
        matches++;

        rank_t rank = rank_of(self, task);

        if (!has_last || rank_compare(&rank, &ranks->at[wanted - 1], self) < 0)
            VECTOR_PUSH(*ranks, rank);
        if (ranks->count == 2 * wanted) {
            ranks_trim(self, ranks, wanted);
            has_last = true;
        }
    }
    ranks_trim(self, ranks, wanted);
    return matches;
}

static json_t *row_json(const table_t *table, arena_t *arena, uint32_t task)
{
    const table_row_t *row = &table->rows.at[task - 1];
    json_t *values = json_array();

    for (size_t i = 0; i < table->columns.count; i++) {
        const char *value = table_value(table, row, i);

        json_array_append_new(values, json_string(text_to_utf8(arena, value, strlen(value))));
    }
    return json_pack("{sI so ss ss sI so sI ss}", "task", (json_int_t)task, "values", values,
                     "state", jm_task_state_name(row->state), "text", row_text(row), "attempts",
                     (json_int_t)row->attempts, "seconds",
                     row->seconds < 0 ? json_null() : json_real(row->seconds), "memory",
                     (json_int_t)(row->memory_kib * KIB), "worker", table->workers.at[row->worker]);
}

json_t *table_page(const table_t *table, http_request_t *request)
{
    query_t query = query_parse(table, request);
    json_t *columns = json_array(), *rows = json_array();
    ranks_t ranks = {0};
    uint64_t from;

    if (!units_parse_count(http_argument(request, "from"), 0, UINT32_MAX, &from, &(fault_t){0}))
        from = 0;

    size_t matches = ranks_choose(&query, &ranks, from + PAGE_ROWS);

    if (from >= matches) /* the last page, since rows leave a filter as tasks end */
        from = matches ? (matches - 1) / PAGE_ROWS * PAGE_ROWS : 0;
    for (size_t i = from; i < ranks.count; i++)
        json_array_append_new(rows, row_json(table, &request->arena, ranks.at[i].task));
    for (size_t i = 0; i < table->columns.count; i++)
        json_array_append_new(columns, json_string(table->columns.at[i]));
    free(ranks.at);
    return json_pack("{so sI sb sI sI si so}", "columns", columns, "read",
                     (json_int_t)table->rows.count, "behind", table->is_behind, "matches",
                     (json_int_t)matches, "from", (json_int_t)from, "page_size", PAGE_ROWS, "rows",
                     rows);
}
