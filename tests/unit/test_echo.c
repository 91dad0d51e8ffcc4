#include "client/lib/results/echo.h"
#include "tests/unit/unit.h"

#include <string.h>

/* What a follower shows for this much of an attempt, read in pieces; | marks a restart. */
static void follow(echo_t *echo, uint32_t attempt, const char *text, bool ended, size_t piece,
                   char *shown)
{
    size_t size = strlen(text);

    shown += strlen(shown);
    echo_select(echo, attempt);
    if (ended && !echo_end(echo, size))
        *shown++ = '|';
    while (echo->offset < size) {
        jm_bytes_t bytes = {text + echo->offset, MIN(piece, size - echo->offset)};

        if (echo_take(echo, &bytes, !ended))
            shown = mempcpy(shown, bytes.data, bytes.size);
        else
            *shown++ = '|';
    }
}

START_TEST(a_later_attempt_shows_only_what_is_new_or_else_starts_over)
{
    static const struct {
        const char *first, *second, *last, *shown;
    } cases[] = {
        {"abc", "abcd", "abcdef", "abcdef"},
        {"abc", "a", "abc", "abc"},
        {"", "", "abc", "abc"},
        {"abc", "abX", "abXY", "abc|abXY"},
        {"abc", "", "ab", "abc|ab"},
        {"abc", "x", "", "abc|x|"},
        {"ab", "xy", "abc", "ab|xy|abc"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        for (size_t piece = 1; piece < 8; piece++) {
            echo_t echo = {0};
            char shown[32] = "";

            follow(&echo, 1, cases[i].first, false, piece, shown);
            follow(&echo, 2, cases[i].second, false, piece, shown);
            follow(&echo, 3, cases[i].last, true, piece, shown);
            ck_assert_str_eq(shown, cases[i].shown);
            echo_free(&echo);
        }
    }
}
END_TEST

START_TEST(one_attempt_goes_on_where_it_was)
{
    echo_t echo = {0};
    char shown[32] = "";

    follow(&echo, 1, "ab", false, 8, shown);
    follow(&echo, 1, "abcd", false, 8, shown);
    follow(&echo, 1, "abcde", true, 8, shown);
    ck_assert_str_eq(shown, "abcde");
    echo_free(&echo);
}
END_TEST

UNIT_MAIN("echo", a_later_attempt_shows_only_what_is_new_or_else_starts_over,
          one_attempt_goes_on_where_it_was)
