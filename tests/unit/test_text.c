#include "common/base/text.h"
#include "tests/unit/unit.h"

#include <jansson.h>
#include <string.h>

static arena_t arena;

static const char *shown(const char *text)
{
    return text_for_terminal(&arena, text, strlen(text));
}

static const char *guessed(const char *typed)
{
    static const char *const CHOICES[] = {"run", "status", "submit", "retries", "retry"};
    text_guess_t guess = {.typed = typed};

    for (size_t i = 0; i < COUNT_OF(CHOICES); i++)
        text_guess_offer(&guess, CHOICES[i]);
    return guess.best ? guess.best : "";
}

START_TEST(a_terminal_gets_no_controls)
{
    ck_assert_str_eq(shown("a\033[2Jb\n\t\x7f"), "a\\x1b[2Jb\\n\\t\\x7f");
    ck_assert_str_eq(shown("\xc2\x9b"), "\\xc2\\x9b");
    ck_assert_str_eq(shown((char[]){'\xe2', '\x80', '\xae', 0}), "\\xe2\\x80\\xae");
    ck_assert_str_eq(shown("caf\xe9"), "caf\\xe9");
    ck_assert_str_eq(shown("café 数据"), "café 数据");
}
END_TEST

START_TEST(width_counts_columns)
{
    ck_assert_uint_eq(text_width("数据x"), 5);
    ck_assert_uint_eq(text_width("e\xcc\x81"), 1);
    ck_assert_uint_eq(text_fit("数据x", 3), strlen("数"));
}
END_TEST

START_TEST(any_bytes_become_utf8_and_utf8_stays)
{
    static const unsigned char BYTES[] = {0,    'a',  0x80, 0x8f, 0x90, 0xa0, 0xbf, 0xc0,
                                          0xc2, 0xe0, 0xed, 0xf0, 0xf4, 0xf5, 0xf8, 0xff};

    for (unsigned n = 0; n < 1U << 16; n++) {
        char bytes[] = {BYTES[n & 15], BYTES[n >> 4 & 15], BYTES[n >> 8 & 15], BYTES[n >> 12], 0};
        const char *text = text_to_utf8(&arena, bytes, 4);
        json_t *after = json_string(text), *before = json_string(bytes);

        if (!after || (before && strlen(bytes) == 4 && strcmp(text, bytes) != 0))
            ck_abort_msg("case %u", n);
        json_decref(after);
        json_decref(before);
        arena_clear(&arena);
    }
}
END_TEST

START_TEST(only_near_words_are_guessed)
{
    ck_assert_str_eq(guessed("stauts"), "status");
    ck_assert_str_eq(guessed("rnu"), "run");
    ck_assert_str_eq(guessed("SUB"), "submit");
    ck_assert_str_eq(guessed("retrys"), "retry");
    ck_assert_str_eq(guessed("banana"), "");
    ck_assert_str_eq(guessed(""), "");
}
END_TEST

UNIT_MAIN("text", a_terminal_gets_no_controls, width_counts_columns,
          any_bytes_become_utf8_and_utf8_stays, only_near_words_are_guessed)
