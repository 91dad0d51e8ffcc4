#include "common/base/units.h"

#include "common/base/limits.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define DIGITS "0123456789"
#define BLANKS " \t"
#define SIZE_LIMIT (MIB * MIB * MIB)

/* A table ends with NULL names. */
typedef struct {
    const char *names; /* with a space between them */
    uint64_t worth;
} unit_t;

static const unit_t TIME_UNITS[] = {
    {"us", 1},
    {"ms msec millisecond milliseconds", MILLISECOND},
    {"s sec secs second seconds", SECOND},
    {"m min mins minute minutes", MINUTE},
    {"h hr hrs hour hours", HOUR},
    {"d day days", DAY},
    {"w week weeks", 7 * DAY},
    {0},
};

static const unit_t SIZE_UNITS[] = {
    {"b byte bytes", 1},  {"k kb ki kib", KIB},      {"m mb mi mib", MIB},
    {"g gb gi gib", GIB}, {"t tb ti tib", KIB *GIB}, {0},
};

/* Not strtod, which follows the locale and takes signs, hexadecimal and "nan". */
static bool take_number(const char **at, long double *number)
{
    const char *next = *at + strspn(*at, BLANKS);
    long double divisor = 1;
    size_t digits = 0;

    *number = 0;
    for (; isdigit((unsigned char)*next); next++, digits++)
        *number = *number * 10 + (*next - '0');
    if (*next == '.')
        for (next++; isdigit((unsigned char)*next); next++, digits++) {
            *number = *number * 10 + (*next - '0');
            divisor *= 10;
        }
    *number /= divisor;
    *at = next + strspn(next, BLANKS);
    return digits > 0 && digits < 100;
}

/* The worth of the unit at *at, or 0. */
static uint64_t take_unit(const char **at, const unit_t *units)
{
    size_t length = 0;

    while (isalpha((unsigned char)(*at)[length]))
        length++;
    for (; units->names; units++)
        for (const char *name = units->names; *name; name += strspn(name, " ")) {
            size_t name_length = strcspn(name, " ");

            if (name_length == length && strncasecmp(name, *at, length) == 0) {
                *at += length + strspn(*at + length, BLANKS);
                return units->worth;
            }
            name += name_length;
        }
    return 0;
}

/* H:MM:SS. Two fields are refused: some read them as hours and minutes, and some as minutes. */
static bool read_clock_time(const char *text, long double *total)
{
    *total = 0;
    for (int field = 0; field < 3; field++) {
        long double number;

        if (!take_number(&text, &number) || (field > 0 && number >= 60) ||
            *text++ != (field < 2 ? ':' : '\0'))
            return false;
        *total = *total * 60 + number * SECOND;
    }
    return true;
}

static bool read_time_terms(const char *text, long double *total)
{
    uint64_t last_worth = UINT64_MAX;

    *total = 0;
    do {
        long double number;

        if (!take_number(&text, &number))
            return false;
        uint64_t worth = !*text && last_worth == UINT64_MAX ? SECOND : take_unit(&text, TIME_UNITS);

        if (worth == 0 || worth >= last_worth)
            return false;
        *total += number * worth;
        last_worth = worth;
    } while (*text);
    return true;
}

bool units_parse_duration(const char *text, int64_t *microseconds, fault_t *fault)
{
    long double total;

    if (!(strchr(text, ':') ? read_clock_time(text, &total) : read_time_terms(text, &total)))
        return fault_set(fault, FAULT_INPUT,
                         "'%.60s' is not a time: write it like 90s, 10m, 1h30m, 2d or 1:30:00",
                         text);
    if (total > DURATION_LIMIT)
        return fault_set(fault, FAULT_INPUT, "'%.60s' is too long a time: the limit is %ld days",
                         text, DURATION_LIMIT / DAY);
    /* Zero often means "no limit", so a tiny time must not round to it. */
    *microseconds = total > 0 && total < 1 ? 1 : (int64_t)(total + 0.5L);
    return true;
}

bool units_parse_size(const char *text, uint64_t *bytes, fault_t *fault)
{
    const char *at = text;
    long double number;
    uint64_t worth = 0;

    if (take_number(&at, &number))
        worth = *at ? take_unit(&at, SIZE_UNITS) : 1;
    if (worth == 0 || *at || (worth == 1 && number < SIZE_LIMIT && number != (uint64_t)number))
        return fault_set(fault, FAULT_INPUT, "'%.60s' is not a size: write it like 512M or 1.5G",
                         text);
    if (number * worth > SIZE_LIMIT)
        return fault_set(fault, FAULT_INPUT, "'%.60s' is too large a size", text);
    *bytes = (uint64_t)(number * worth + 0.5L);
    return true;
}

bool units_parse_count(const char *text, uint64_t least, uint64_t most, uint64_t *count,
                       fault_t *fault)
{
    const char *digits = text + strspn(text, BLANKS);
    size_t length = strspn(digits, DIGITS);
    bool valid = length > 0 && !digits[length + strspn(digits + length, BLANKS)];
    uint64_t value = 0;

    for (size_t i = 0; valid && i < length; i++)
        valid = !__builtin_mul_overflow(value, 10, &value) &&
                !__builtin_add_overflow(value, digits[i] - '0', &value);
    if (!valid || value < least || value > most)
        return fault_set(fault, FAULT_INPUT,
                         "'%.60s' is not a whole number from %" PRIu64 " to %" PRIu64, text, least,
                         most);
    *count = value;
    return true;
}

PRINTF_LIKE(1, 2) static units_text_t format_text(const char *format, ...)
{
    units_text_t out;
    va_list values;

    va_start(values, format);
    vsnprintf(out.text, sizeof out.text, format, values);
    va_end(values);
    return out;
}

/* Leaves out a second part that is zero. */
static units_text_t format_pair(int64_t large, const char *unit, int64_t small, const char *subunit)
{
    if (small == 0)
        return format_text("%" PRId64 "%s", large, unit);
    return format_text("%" PRId64 "%s%" PRId64 "%s", large, unit, small, subunit);
}

units_text_t units_duration(int64_t microseconds)
{
    int64_t time = MAX(microseconds, 0);

    if (time == 0)
        return format_text("0s");
    if (time < MILLISECOND)
        return format_text("%" PRId64 "us", time);
    if (time < SECOND)
        return format_text("%" PRId64 "ms", time / MILLISECOND);
    if (time < MINUTE)
        return format_pair(time / SECOND, time % SECOND < SECOND / 10 ? "s" : ".",
                           time % SECOND / (SECOND / 10), "s");
    if (time < HOUR)
        return format_pair(time / MINUTE, "m", time % MINUTE / SECOND, "s");
    if (time < DAY)
        return format_pair(time / HOUR, "h", time % HOUR / MINUTE, "m");
    return format_pair(time / DAY, "d", time % DAY / HOUR, "h");
}

units_text_t units_size(uint64_t bytes)
{
    static const char *const NAMES[] = {" B", " KiB", " MiB", " GiB", " TiB", " PiB", " EiB"};
    size_t power = 0;
    uint64_t rest = 0;

    for (; bytes >= KIB; bytes /= KIB, power++)
        rest = bytes % KIB;
    int64_t tenths = bytes < 100 ? (int64_t)(rest * 10 / KIB) : 0;

    return format_pair((int64_t)bytes, tenths ? "." : NAMES[power], tenths, NAMES[power]);
}
