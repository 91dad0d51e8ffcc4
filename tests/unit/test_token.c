#include "common/net/token.h"
#include "tests/unit/unit.h"

#include <string.h>

static profile_t manager_profile(void)
{
    return (profile_t){.manager = "lab é",
                       .address = "[fe80::1]:27350",
                       .user = "admin",
                       .manager_key = key_pair_generate().public_key,
                       .keys = key_pair_generate()};
}

START_TEST(a_token_is_one_safe_word_that_yields_the_invited_key)
{
    profile_t manager = manager_profile();
    profile_t joining;
    curve_key_t invited;
    fault_t fault;
    char *token = token_make(&manager, &invited);
    char *pasted = mem_format(" %.40s\r\n%s\n", token, token + 40);

    ck_assert_uint_eq(
        strspn(token, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"),
        strlen(token));
    ck_assert(token_parse(pasted, &joining, &fault));
    ck_assert_str_eq(joining.manager, manager.manager);
    ck_assert_str_eq(joining.address, manager.address);
    ck_assert_str_eq(joining.user, "");
    ck_assert_mem_eq(&joining.manager_key, &manager.manager_key, KEY_SIZE);
    ck_assert_mem_eq(&joining.keys.public_key, &invited, KEY_SIZE);
    ck_assert_mem_ne(&joining.keys.secret_key, &manager.keys.secret_key, KEY_SIZE);
    free(pasted);
    free(token);
}
END_TEST

START_TEST(any_cut_or_slip_is_noticed)
{
    profile_t profile = manager_profile();
    curve_key_t invited;
    fault_t fault;
    char *token = token_make(&profile, &invited);

    for (size_t at = strlen("jm1_"); token[at]; at++) {
        char right = token[at];

        for (size_t i = 0; i < 2; i++) {
            token[at] = i == 0 ? '\0' : right == 'Q' ? 'g' : 'Q';
            ck_assert(!token_parse(token, &profile, &fault));
            ck_assert_contains(fault.text, "cut short or mistyped");
        }
        token[at] = right;
    }
    ck_assert(!token_parse("student1", &profile, &fault));
    ck_assert_contains(fault.text, "not a token");
    free(token);
}
END_TEST

START_TEST(one_from_the_first_release_is_good)
{
    profile_t joining;
    fault_t fault;

    ck_assert(token_parse("jm1_6DZgbGEJ2gm52Ms3-nrkzpnaiCyDJsQ1s3DvRhJEfBMaft7RJKOFlTVK_iSy8DtAqo4Z"
                          "gWxhYgAxMjcuMC4wLjE6MjczNTAAgx8ToA",
                          &joining, &fault));
    ck_assert_str_eq(joining.manager, "lab");
}
END_TEST

UNIT_MAIN("token", one_from_the_first_release_is_good,
          a_token_is_one_safe_word_that_yields_the_invited_key, any_cut_or_slip_is_noticed)
