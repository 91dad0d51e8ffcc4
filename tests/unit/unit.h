/* The end of every unit test file: UNIT_MAIN("name", first_test, second_test, ...) */
#pragma once

#include "common/base/mem.h"

#include <check.h>
#include <stdlib.h>

#define UNIT_TIMEOUT_SECONDS 120

#define UNIT_MAIN(name, ...)                                                                       \
    int main(void)                                                                                 \
    {                                                                                              \
        const TTest *tests[] = {__VA_ARGS__, NULL};                                                \
        return unit_run(name, tests);                                                              \
    }

#define ck_assert_contains(text, part)                                                             \
    ck_assert_msg(strstr(text, part), "\"%s\" lacks \"%s\"", text, part)

static inline int unit_run(const char *name, const TTest *const *tests)
{
    Suite *suite = suite_create(name);
    TCase *cases = tcase_create(name);

    tcase_set_timeout(cases, UNIT_TIMEOUT_SECONDS);
    for (; *tests; tests++)
        tcase_add_test(cases, *tests);
    suite_add_tcase(suite, cases);

    SRunner *runner = srunner_create(suite);

    srunner_run_all(runner, CK_ENV);

    int failed = srunner_ntests_failed(runner);

    srunner_free(runner);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
