/* From options as text to the job that is sent. */
#include "client/lib/connection/cluster.h"
#include "client/lib/submit/spec.h"
#include "common/base/fs.h"
#include "common/task/task_values.h"
#include "tests/unit/unit.h"

#include <string.h>
#include <unistd.h>

static jm_spec_t *spec_running(const char *program)
{
    jm_spec_t *spec = jm_spec_new();

    ck_assert_int_eq(jm_spec_command(spec, (const char *[]){program, NULL}), JM_OK);
    return spec;
}

static void assert_values(const char *option, const char *text, const char *expected)
{
    jm_spec_t *spec = spec_running("true");
    const char *got = "";
    uint32_t count;
    draft_t draft;

    draft_init(&draft);
    ck_assert_msg(jm_spec_set(spec, option, text) == JM_OK, "%s", jm_error());
    ck_assert(spec_draft(spec, &(jm_t){0}, &draft));
    ck_assert(task_values_count(&draft.spec, &count, error_fault()));
    for (uint32_t task = 1; task <= count; task++)
        got = arena_format(&draft.arena, "%s%s|", got,
                           task_values_get(&draft.arena, &draft.spec, task, NULL, 0).values[0]);
    ck_assert_str_eq(got, expected);
    draft_free(&draft);
    jm_spec_free(spec);
}

START_TEST(arrays_and_grids_give_their_values_as_typed)
{
    assert_values("array", "0-25:10", "0|10|20|");
    assert_values("array", "1, 5,7-9", "1|5|7|8|9|");
    assert_values("array", "008-010", "008|009|010|");
    assert_values("array", "-2--1", "-2|-1|");
    assert_values("grid", "lr=0.10,1e-3", "0.10|1e-3|");
    assert_values("grid", "depth=none,1-3,resnet-50", "none|1|2|3|resnet-50|");
    assert_values("grid", "day=2024-01-31,007", "2024-01-31|007|");
    assert_values("grid", "id=99999999999999999999", "99999999999999999999|");
}
END_TEST

START_TEST(wrong_options_are_refused_with_their_cause)
{
    static const char *const cases[][3] = {
        {"array", "5-1", "backwards"},        {"array", "1-9:0", "step"},
        {"array", "1,,2", "missing"},         {"array", "1..5", "not a number or a range"},
        {"array", "1-9999999999", "at most"}, {"grid", "lr", "NAME=A,B,C"},
        {"grid", "#=1", "placeholder"},       {"retrys", "1", "did you mean 'retries'"},
        {"retries", "-1", "--retries"},       {"retries", NULL, "needs a value"},
        {"max_fails", "0", "--max-fails"},    {"timeout", "0", "more than 0"},
        {"name", "12", "another job"},        {"name", "a\033[2J", "control"},
        {"hold", "maybe", "neither"},         {"env", "JM_TEST_UNSET", "not set here"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        jm_spec_t *spec = jm_spec_new();

        ck_assert_int_eq(jm_spec_set(spec, cases[i][0], cases[i][1]), JM_INVALID);
        ck_assert_contains(jm_error(), cases[i][2]);
        jm_spec_free(spec);
    }
}
END_TEST

static bool has_variable(const draft_t *draft, const char *entry)
{
    for (size_t i = 0; i < draft->spec.n_env; i++)
        if (strcmp(draft->spec.env[i], entry) == 0)
            return true;
    return false;
}

START_TEST(choices_beat_defaults_and_only_listed_variables_travel)
{
    char path[] = "/tmp/jm-test-profile-XXXXXX";
    const char saved[] = "\xEF\xBB\xBF{\"defaults\": {\"retries\": 4, \"max-fails\": \"9\",\r\n"
                         "\"scratch\": true, \"env\": [\"A=1\", \"B=1\"]}}";
    jm_spec_t *spec = spec_running("/opt/bin/align");
    draft_t draft;

    close(mkstemp(path));
    ck_assert(fs_replace_file(path, saved, strlen(saved), 0600, error_fault()));
    setenv("LC_TIME", "C", 1);
    setenv("PATH_TO_SECRET", "x", 1);
    jm_spec_set(spec, "retries", "1");
    jm_spec_set(spec, "env", "B=2");
    jm_spec_set(spec, "in-place", NULL);
    draft_init(&draft);
    ck_assert(spec_draft(spec, &(jm_t){.profile_path = path}, &draft));
    unlink(path);
    ck_assert_str_eq(draft.options.name, "align");
    ck_assert_uint_eq(draft.options.retries, 1);
    ck_assert_uint_eq(draft.options.max_fails, 9);
    ck_assert(draft.in_place && !draft.scratch);
    ck_assert(has_variable(&draft, "A=1") && has_variable(&draft, "B=2"));
    ck_assert(has_variable(&draft, "LC_TIME=C"));
    ck_assert(!has_variable(&draft, "B=1") && !has_variable(&draft, "PATH_TO_SECRET=x"));
    draft_free(&draft);
    jm_spec_free(spec);
}
END_TEST

static bool row_check(void *context, jm_bytes_t item)
{
    char expected[32];
    int size = snprintf(expected, sizeof expected, "%u%c", (*(unsigned *)context)++, '\0');

    return item.size == (size_t)size && memcmp(item.data, expected, item.size) == 0;
}

START_TEST(a_long_list_comes_back_whole_from_its_file)
{
    jm_spec_t *spec = spec_running("true");
    unsigned seen = 0;

    ck_assert_int_eq(jm_spec_columns(spec, (const char *[]){"n", "empty"}, 2), JM_OK);
    for (unsigned row = 0; row < 3 * PAGE_TASKS + 1; row++) {
        char text[16];

        snprintf(text, sizeof text, "%u", row);
        jm_spec_add_row(spec, (const char *[]){text, ""});
    }
    ck_assert_uint_eq(spec->rows.last.sizes.count, 1);
    ck_assert(spool_each(&spec->rows, row_check, &seen));
    ck_assert_uint_eq(seen, 3 * PAGE_TASKS + 1);
    jm_spec_free(spec);
}
END_TEST

UNIT_MAIN("spec", arrays_and_grids_give_their_values_as_typed,
          wrong_options_are_refused_with_their_cause,
          choices_beat_defaults_and_only_listed_variables_travel,
          a_long_list_comes_back_whole_from_its_file)
