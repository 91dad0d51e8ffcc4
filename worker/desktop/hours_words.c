#include "worker/desktop/hours_words.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"
#define WEEKEND_DAYS 0x41

static const char *const DAY_NAMES[] = {"sundays",   "mondays", "tuesdays", "wednesdays",
                                        "thursdays", "fridays", "saturdays"};

static const char *const FILLERS[] = {" ",    "\t", "\u00A0", "\u202F", "\u3000", ".",   ":",
                                      "from", "on", "at",     "the",    "h",      "only"};

static const struct {
    const char *text;
    word_kind_t kind;
    int value;
} PHRASES[] = {
    {";", WORD_END, 0},
    {"\n", WORD_END, 0},
    {",", WORD_COMMA, 0},
    {"and", WORD_AND, 0},
    {"&", WORD_AND, 0},
    {"+", WORD_AND, 0},
    {"-", WORD_TO, 0},
    {"\u2013", WORD_TO, 0},
    {"\u2014", WORD_TO, 0},
    {"\u2212", WORD_TO, 0},
    {"~", WORD_TO, 0},
    {"to", WORD_TO, 0},
    {"until", WORD_TO, 0},
    {"till", WORD_TO, 0},
    {"through", WORD_TO, 0},
    {"weekdays", WORD_DAYS, EVERY_DAY & ~WEEKEND_DAYS},
    {"weekday", WORD_DAYS, EVERY_DAY & ~WEEKEND_DAYS},
    {"weekends", WORD_DAYS, WEEKEND_DAYS},
    {"weekend", WORD_DAYS, WEEKEND_DAYS},
    {"daily", WORD_DAYS, EVERY_DAY},
    {"every day", WORD_DAYS, EVERY_DAY},
    {"always", WORD_DAYS, EVERY_DAY},
    {"noon", WORD_TIME, 12 * 60},
    {"midnight", WORD_TIME, 0},
    {"nights", WORD_NIGHTS, 0},
    {"night", WORD_NIGHTS, 0},
    {"overnight", WORD_NIGHTS, 0},
    {"all day", WORD_ALL_DAY, 0},
};

/* In any letter case, and never the mere start of a longer word. */
static bool phrase_take(const char **text, const char *phrase)
{
    size_t length = strlen(phrase);

    if (strncasecmp(*text, phrase, length) != 0 ||
        (isalpha((unsigned char)phrase[length - 1]) && isalpha((unsigned char)(*text)[length])))
        return false;
    *text += length;
    return true;
}

static void fillers_skip(const char **text)
{
    for (size_t i = 0; i < COUNT_OF(FILLERS);)
        i = phrase_take(text, FILLERS[i]) ? 0 : i + 1;
}

/* Two letters or more of its name. */
static bool day_take(const char **text, word_t *word)
{
    size_t length = 0;

    while (isalpha((unsigned char)(*text)[length]))
        length++;
    for (int day = 0; length >= 2 && day < 7; day++) {
        if (strncasecmp(*text, DAY_NAMES[day], length) == 0) {
            *text += length;
            *word = (word_t){.kind = WORD_DAY, .value = day};
            return true;
        }
    }
    return false;
}

/* 8, 08:30, 8.30, 8h30, 0830 and 08:30:00, each with or without am or pm. */
static bool time_take(const char **text, word_t *word)
{
    const char *at = *text;
    size_t digits = strspn(at, DIGITS);

    if (digits == 0 || digits > 4)
        return false;

    int hour = (int)strtol(at, NULL, 10), minute = 0;

    at += digits;
    if (digits > 2) {
        minute = hour % 100;
        hour /= 100;
    } else if (*at && strchr(":.hH", *at) && strspn(at + 1, DIGITS) == 2) {
        minute = (int)strtol(at + 1, NULL, 10);
        at += 3;
        phrase_take(&at, ":00");
    }
    fillers_skip(&at);

    bool pm = phrase_take(&at, "pm") || phrase_take(&at, "p.m");
    bool halved = pm || phrase_take(&at, "am") || phrase_take(&at, "a.m");
    bool fits_half = hour >= 1 && hour <= 12;
    bool is_open = fits_half && **text != '0';

    if (minute > 59 || hour * 60 + minute > 24 * 60 || (halved && !fits_half))
        return false;
    *word = (word_t){WORD_TIME, (halved ? hour % 12 + 12 * pm : hour) * 60 + minute,
                     halved    ? CLOCK_AM_PM
                     : is_open ? CLOCK_EITHER
                               : CLOCK_PLAIN};
    *text = at;
    return true;
}

static bool word_take(const char **text, word_t *word)
{
    for (size_t i = 0; i < COUNT_OF(PHRASES); i++) {
        if (phrase_take(text, PHRASES[i].text)) {
            *word = (word_t){.kind = PHRASES[i].kind, .value = PHRASES[i].value};
            return true;
        }
    }
    return day_take(text, word) || time_take(text, word);
}

bool hours_words_split(const char *text, hours_words_t *words, fault_t *fault)
{
    word_t word;

    for (fillers_skip(&text); *text; fillers_skip(&text)) {
        if (!word_take(&text, &word))
            return fault_set(fault, FAULT_INPUT, "'%.*s' is not a day or a time",
                             (int)strcspn(text, " ,;-"), text);
        VECTOR_PUSH(*words, word);
    }
    VECTOR_PUSH(*words, (word_t){.kind = WORD_END});
    return true;
}
