/* The words that hours are written in. */
#pragma once

#include "common/base/fault.h"

typedef enum {
    WORD_END, /* also a semicolon */
    WORD_COMMA,
    WORD_AND,
    WORD_TO,
    WORD_DAY,  /* value: from Sunday's 0 */
    WORD_DAYS, /* value: a bit for each */
    WORD_TIME, /* value: minutes */
    WORD_NIGHTS,
    WORD_ALL_DAY,
} word_kind_t;

typedef struct {
    word_kind_t kind;
    int value;
    enum {
        CLOCK_PLAIN, /* needs no am or pm */
        CLOCK_AM_PM,
        CLOCK_EITHER, /* from 1 to 12 with no leading zero: the am or pm may have been left out */
    } clock;
} word_t;

typedef VECTOR(word_t) hours_words_t;

#define EVERY_DAY 0x7F

/* The last word is a WORD_END. */
bool hours_words_split(const char *text, hours_words_t *words, fault_t *fault);
