/* Hours are clauses, with separators between them. A clause has days, a span of time, or both in
 * either order. A span that passes midnight belongs to the day on which it starts. */
#include "worker/desktop/hours.h"

#include "worker/desktop/hours_words.h"

#include <stdlib.h>

#define NIGHT_START (19 * 60)
#define NIGHT_LENGTH (12 * 60)

typedef struct {
    int days;
    int start, length; /* minutes; length 0 if it names no time */
    bool has_day_group, has_day_range, has_clock_times;
    word_kind_t separator; /* after it */
} clause_t;

typedef VECTOR(clause_t) clauses_t;

static bool days_take(const word_t **next, clause_t *clause)
{
    const word_t *word = *next;

    if (word->kind == WORD_DAYS) {
        clause->days |= word->value;
        clause->has_day_group = true;
    } else if (word->kind != WORD_DAY) {
        return false;
    } else if (word[1].kind == WORD_TO && word[2].kind == WORD_DAY) {
        for (int day = word->value; day != word[2].value; day = (day + 1) % 7)
            clause->days |= 1 << day;
        clause->days |= 1 << word[2].value;
        clause->has_day_range = true;
        *next += 2;
    } else {
        clause->days |= 1 << word->value;
    }
    ++*next;
    return true;
}

/* "18:00-08:00", or after one day "18:00 - Mon 08:00". */
static bool times_take(const word_t **next, clause_t *clause, fault_t *fault)
{
    const word_t *from = *next, *to = from[1].kind == WORD_TO ? from + 2 : from + 1;
    bool names_last_day = to->kind == WORD_DAY && __builtin_popcount(clause->days) == 1;

    to += names_last_day;
    if (from[1].kind != WORD_TO || to->kind != WORD_TIME)
        return fault_set(fault, FAULT_INPUT, "a time needs a start and an end");
    if (from->clock + to->clock == CLOCK_AM_PM + CLOCK_EITHER)
        return fault_set(fault, FAULT_INPUT, "give am or pm with both times, or with neither");
    if (from->clock == CLOCK_EITHER && to->clock == CLOCK_EITHER &&
        to->value < MAX(from->value, 10 * 60))
        return fault_set(fault, FAULT_INPUT, "say am and pm, or write 24-hour times like 09:00");

    int period = names_last_day ? WEEK_MINUTES : DAY_MINUTES;
    int days_on = names_last_day ? to[-1].value - __builtin_ctz(clause->days) : 0;
    int length = days_on * DAY_MINUTES + to->value - from->value;

    clause->start = from->value;
    clause->length = length > 0 ? length : length + period;
    clause->has_clock_times = true;
    *next = to + 1;
    return (length != 0 && clause->length > 0) ||
           fault_set(fault, FAULT_INPUT, "a time ends when it starts");
}

static bool clause_take(const word_t **next, clause_t *clause, fault_t *fault)
{
    for (word_kind_t kind; (kind = (*next)->kind) > WORD_AND;) {
        if (days_take(next, clause))
            continue;
        if (kind == WORD_TO)
            return fault_set(fault, FAULT_INPUT, "a range runs between two days or two times");
        if (clause->length)
            return fault_set(fault, FAULT_INPUT, "put ';' between one time and the next");
        if (kind == WORD_TIME && !times_take(next, clause, fault))
            return false;
        if (kind != WORD_TIME) {
            clause->start = kind == WORD_NIGHTS ? NIGHT_START : 0;
            clause->length = kind == WORD_NIGHTS ? NIGHT_LENGTH : DAY_MINUTES;
            ++*next;
        }
    }
    clause->separator = (*next)++->kind;
    return true;
}

static bool clauses_read(const hours_words_t *words, clauses_t *clauses, fault_t *fault)
{
    for (const word_t *next = words->at; next < words->at + words->count;) {
        clause_t clause = {0};

        if (!clause_take(&next, &clause, fault))
            return false;
        if (clause.days || clause.length)
            VECTOR_PUSH(*clauses, clause);
    }
    return clauses->count > 0 || fault_set(fault, FAULT_INPUT, "there is no day or time");
}

static bool has_single_days(const clause_t *clause)
{
    return clause->days && !clause->has_day_group && !clause->has_day_range;
}

/* Whether a clause of days alone shares the time of its neighbour: in "Sat, Sun 10-16" it does, in
 * "nights and weekends" it does not, and "Mon-Wed, Fri 9-17" could mean either. */
static bool time_share(clause_t *bare, const clause_t *timed, word_kind_t separator, fault_t *fault)
{
    if (bare->length || !timed->length || timed->length >= DAY_MINUTES)
        return true;
    if (has_single_days(bare) && has_single_days(timed) && bare < timed) {
        bare->start = timed->start;
        bare->length = timed->length;
        return true;
    }

    bool apart = timed->days ? bare->has_day_group || (bare > timed && !has_single_days(timed))
                             : bare > timed || separator == WORD_AND || !timed->has_clock_times;

    return apart || fault_set(fault, FAULT_INPUT,
                              "it is unclear which days a time is for: put ';' between the parts, "
                              "and no comma within one");
}

static bool clauses_complete(clauses_t *clauses, fault_t *fault)
{
    for (size_t i = clauses->count - 1; i > 0; i--) {
        clause_t *first = &clauses->at[i - 1], *second = &clauses->at[i];

        if (first->separator != WORD_END && !(time_share(first, second, first->separator, fault) &&
                                              time_share(second, first, first->separator, fault)))
            return false;
    }
    /* "Mon-Fri 0-8, 18-24" */
    for (size_t i = 1; i < clauses->count; i++) {
        clause_t *first = &clauses->at[i - 1], *second = &clauses->at[i];

        if (first->separator != WORD_END && first->has_clock_times && second->has_clock_times &&
            !second->days)
            second->days = first->days;
    }
    return true;
}

static void clause_mark(hours_t *self, const clause_t *clause)
{
    int days = clause->days ?: EVERY_DAY, length = clause->length ?: DAY_MINUTES;

    for (int day = 0; day < 7; day++)
        for (int minute = 0; (days >> day & 1) && minute < length; minute++)
            self->open[(day * DAY_MINUTES + clause->start + minute) % WEEK_MINUTES] = true;
}

bool hours_add(hours_t *self, const char *text, fault_t *fault)
{
    hours_words_t words = {0};
    clauses_t clauses = {0};
    bool read = hours_words_split(text, &words, fault) && clauses_read(&words, &clauses, fault) &&
                clauses_complete(&clauses, fault);

    for (size_t i = 0; read && i < clauses.count; i++)
        clause_mark(self, &clauses.at[i]);
    free(words.at);
    free(clauses.at);
    return read || fault_set(fault, FAULT_INPUT,
                             "in '%.200s', %s (hours are like 'nights and weekends' or 'Mon-Fri "
                             "18:00-08:00; Sat Sun')",
                             text, fault->text);
}

bool hours_include(const hours_t *self, time_t moment)
{
    struct tm local;

    localtime_r(&moment, &local);
    return self->open[local.tm_wday * DAY_MINUTES + local.tm_hour * 60 + local.tm_min];
}

/* By real minutes, since the clocks may be put forward or back on the way. */
time_t hours_next_change(const hours_t *self, time_t moment)
{
    bool open = hours_include(self, moment);

    for (time_t minutes = 1; minutes <= WEEK_MINUTES + DAY_MINUTES; minutes++) {
        time_t then = (moment / 60 + minutes) * 60;

        if (hours_include(self, then) != open)
            return then;
    }
    return 0;
}
