#include "common/base/fs.h"
#include "common/base/limits.h"
#include "common/files/directory_id.h"
#include "common/task/task_launch.h"
#include "tests/unit/unit.h"

#include <errno.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static arena_t arena;

static const char *const AWKWARD_VALUES[] = {
    "plain",
    "",
    "two  words",
    "*",
    "it's",
    "\"quoted\"",
    "$HOME $(echo ran)",
    "`echo ran`",
    "a\\b\\",
    "line\nline",
    "; echo ran #",
    "{} {#}",
    "-n",
    "\xd6\xd0\xce\xc4",
};

static Pb__JobSpec spec_of(char **argv, char **columns)
{
    Pb__JobSpec spec = PB__JOB_SPEC__INIT;

    spec.argv = argv;
    spec.columns = columns;
    while (argv[spec.n_argv])
        spec.n_argv++;
    while (columns && columns[spec.n_columns])
        spec.n_columns++;
    return spec;
}

static task_launch_t launch_of(const Pb__JobSpec *spec, const char *item, size_t size)
{
    return task_launch_make(
        &arena, &(task_request_t){.spec = spec,
                                  .job = 12,
                                  .task = 7,
                                  .attempt = 2,
                                  .item = (const uint8_t *)item,
                                  .item_size = size,
                                  .worker = "pc07",
                                  .base_env = (char *[]){"HOME=/base", "TZ=base", NULL}});
}

static const char *variable(const task_launch_t *launch, const char *name)
{
    const char *found = NULL;

    for (char **entry = launch->env; *entry; entry++) {
        if (strncmp(*entry, name, strlen(name)) == 0 && (*entry)[strlen(name)] == '=') {
            ck_assert_msg(!found, "%s is set twice", name);
            found = *entry + strlen(name) + 1;
        }
    }
    return found ? found : "(unset)";
}

static char *output_of(task_launch_t *launch)
{
    bytes_t output = {0};
    fault_t fault;
    int ends[2];

    ck_assert_int_eq(pipe(ends), 0);
    pid_t child = fork();
    if (child == 0) {
        dup2(ends[1], STDOUT_FILENO);
        dup2(ends[1], STDERR_FILENO);
        _exit(task_launch_exec(launch));
    }
    close(ends[1]);
    ck_assert(fs_read_file(arena_format(&arena, "/dev/fd/%d", ends[0]), MIB, &output, &fault));
    close(ends[0]);
    waitpid(child, NULL, 0);
    char *text = arena_string(&arena, (char *)output.at);
    free(output.at);
    return text;
}

/* In `expected`, each @ stands for the value. */
static void check_script(const char *script, const char *column, const char *expected)
{
    Pb__JobSpec spec = spec_of((char *[]){(char *)script, NULL}, (char *[]){(char *)column, NULL});

    spec.shell = true;
    for (size_t i = 0; i < COUNT_OF(AWKWARD_VALUES); i++) {
        const char *value = AWKWARD_VALUES[i], *wanted = "";
        task_launch_t launch = launch_of(&spec, value, strlen(value));

        for (const char *at = expected; *at; at++)
            wanted = *at == '@' ? arena_format(&arena, "%s%s", wanted, value)
                                : arena_format(&arena, "%s%c", wanted, *at);
        const char *got = output_of(&launch);
        ck_assert_msg(strcmp(got, wanted) == 0, "%s\nbecame %s\nand gave %s\nnot %s", script,
                      launch.argv[2], got, wanted);
    }
}

START_TEST(placeholders_are_filled_once_and_other_braces_stay)
{
    Pb__JobSpec spec =
        spec_of((char *[]){"run", "{a}-{b c}", "{#}", "{}", "{\"k\": {a}}", "", "{a", NULL},
                (char *[]){"a", "b c", NULL});
    task_launch_t launch = launch_of(&spec, "{b c}\0two", 9);
    const char *expected[] = {"run", "{b c}-two", "7", "{}", "{\"k\": {b c}}", "", "{a"};

    for (size_t i = 0; i < COUNT_OF(expected); i++)
        ck_assert_str_eq(launch.argv[i], expected[i]);
    ck_assert_ptr_null(launch.argv[COUNT_OF(expected)]);
    ck_assert_str_eq(variable(&launch, "JM_ITEM"), "a={b c} b c=two");
}
END_TEST

START_TEST(a_job_stored_without_parallel_syntax_keeps_its_braces)
{
    Pb__JobSpec spec = spec_of((char *[]){"run", "{}{.}{1}{/}", NULL}, (char *[]){"", NULL});

    spec.env = (char *[]){"OUT={}"};
    spec.n_env = 1;
    task_launch_t launch = launch_of(&spec, "d/a.x", 5);

    ck_assert_str_eq(launch.argv[1], "d/a.x{.}{1}{/}");
    ck_assert_str_eq(variable(&launch, "OUT"), "{}");
    spec.parallel_syntax = true;
    ck_assert_str_eq(launch_of(&spec, "d/a.x", 5).argv[1], "d/a.xd/ad/a.xa.x");
}
END_TEST

START_TEST(the_job_beats_defaults_and_not_the_tasks_identity)
{
    Pb__JobSpec spec = spec_of((char *[]){"run", NULL}, (char *[]){"", NULL});

    spec.env = (char *[]){"TZ=job", "OMP_NUM_THREADS=8", "JM_TASK=99", "PATH=/job/bin"};
    spec.n_env = 4;
    spec.paths = (char *[]){"/site/a", "/site/b"};
    spec.n_paths = 2;
    task_launch_t launch = launch_of(&spec, "item", 4);
    const char *expected[][2] = {
        {"JM_JOB", "12"},
        {"JM_TASK", "7"},
        {"JM_ATTEMPT", "2"},
        {"JM_WORKER", "pc07"},
        {"JM_ITEM", "item"},
        {"TZ", "job"},
        {"HOME", "/base"},
        {"OMP_NUM_THREADS", "8"},
        {"MKL_NUM_THREADS", "1"},
        {"PATH", "/site/a:/site/b:/job/bin"},
        {"PYTHONPATH", "/site/a:/site/b"},
    };
    for (size_t i = 0; i < COUNT_OF(expected); i++)
        ck_assert_str_eq(variable(&launch, expected[i][0]), expected[i][1]);
}
END_TEST

START_TEST(the_longest_argument_still_starts)
{
    Pb__JobSpec spec = spec_of((char *[]){"printf", "%.3s", "{}", NULL}, (char *[]){"", NULL});
    char *item = memset(arena_alloc(&arena, ARGUMENT_LIMIT), 'x', ARGUMENT_LIMIT);
    task_launch_t launch = launch_of(&spec, item, ARGUMENT_LIMIT);

    ck_assert_str_eq(output_of(&launch), "xxx");
}
END_TEST

static int compare_seeds(const void *one, const void *other)
{
    return memcmp(one, other, sizeof(uint32_t));
}

START_TEST(seeds_differ_between_tasks_and_jobs)
{
    enum {
        TASKS = 300000
    };
    uint32_t *seeds = arena_alloc(&arena, TASKS * sizeof *seeds), all_bits = 0;
    size_t repeats = 0, shared = 0;

    for (uint32_t i = 0; i < TASKS; i++)
        all_bits |= seeds[i] = task_launch_seed(1, i + 1);
    qsort(seeds, TASKS, sizeof *seeds, compare_seeds);
    for (uint32_t i = 1; i < TASKS; i++)
        repeats += seeds[i] == seeds[i - 1];
    for (uint32_t task = 1; task <= 1000; task++)
        shared += bsearch(&(uint32_t){task_launch_seed(2, task)}, seeds, TASKS, sizeof *seeds,
                          compare_seeds) != NULL;
    ck_assert_uint_eq(repeats, 0);
    ck_assert_uint_eq(all_bits, INT32_MAX);
    ck_assert_uint_le(shared, 3); /* by chance, 0.14 */
}
END_TEST

START_TEST(a_value_is_one_exact_word_however_it_is_quoted)
{
    check_script("printf '[%s]' {} \"{}\" '{}' a{}b \"a {} 'b'\" 'a \"{}\"'", "",
                 "[@][@][@][a@b][a @ 'b'][a \"@\"]");
    check_script("printf '[%s]' \"\\{}\" '\\{}' \\{} \"${}\" {#}", "", "[\\@][\\@][{}][$@][7]");
    check_script("printf '[%s]' ${unset:-{}} \"${unset:-{}}\" \"${unset:-\"{}\"}\"", "",
                 "[@][@][@]");
    check_script("x=own; printf '[%s]' ${x} \"${x}\" '${x}' {x} ${#x} ${#}", "x",
                 "[own][own][${x}][@][3][0]");
    check_script("f() { printf '[%s]' {} \"$1\"; }; set -- a; f b; { printf '[%s]' {}; }", "",
                 "[@][b][@]");
}
END_TEST

START_TEST(substitutions_have_quoting_of_their_own)
{
    check_script("printf %s \"$(printf '[%s]' {} \"{}\" '{}') '{}'\"", "", "[@][@][@] '@'");
    check_script("printf %s \"`printf '[%s]' {} \\\"{}\\\" '{}'` '{}'\"", "", "[@][@][@] '@'");
    check_script("x=`printf '[%s]' \"{}\" \"\\`printf %s. '{}'\\`\"`; printf %s \"$x\"", "",
                 "[@][@.]");
    check_script("printf %s \"$(case a in a) printf '[%s]' {};; esac; (printf '[%s]' {})) '{}'\"",
                 "", "[@][@] '@'");
    check_script("printf %s \"$(echo case) '{}' $(( ({#} + 1) << 1 ))\" '{}'", "", "case '@' 16@");
}
END_TEST

START_TEST(comments_and_here_documents_do_not_confuse_it)
{
    check_script("# it's {}\nprintf '[%s]' {} a#'{}' # \"\nprintf '[%s]' {}", "", "[@][a#@][@]");
    check_script("cat <<END\n'{}' \"{}\" it's $(printf %s. {})\nEND\nprintf '[%s]' {}", "",
                 "'@' \"@\" it's @.\n[@]");
    check_script("cat <<'E ND'\n{} $HOME `x` \\ \\\nJM_END\nE ND\nprintf '[%s]' {}", "",
                 "@ $HOME `x` \\ \\\nJM_END\n[@]");
    check_script("cat <<-A; cat << \\B\n\t{}\n\tA\n${x} {}\nB", "", "@\n${x} @\n");
}
END_TEST

START_TEST(a_broken_or_deep_script_is_left_to_the_shell)
{
    const char *pieces[] = {"'",  "\"", "`",  "$(", "${", "$((", ")", "}",
                            "\\", "<<", "\n", "{}", "#",  "a",   " "};
    unsigned state = 1;

    for (int round = 0; round < 3000; round++) {
        char *script = "";
        for (int i = 0; i < (round == 0 ? 2000 : 12); i++)
            script = arena_format(&arena, "%s%s", script,
                                  round == 0 ? "\"$(" : pieces[rand_r(&state) % COUNT_OF(pieces)]);
        Pb__JobSpec spec = spec_of((char *[]){script, NULL}, (char *[]){"", NULL});
        spec.shell = true;
        ck_assert_ptr_null(strstr(launch_of(&spec, "VALUE!", 6).argv[2], "VALUE!"));
        arena_clear(&arena);
    }
}
END_TEST

START_TEST(a_failure_to_start_names_its_cause)
{
    Pb__JobSpec spec = spec_of((char *[]){"ls | wc", NULL}, NULL);
    task_launch_t launch = launch_of(&spec, NULL, 0);

    ck_assert_contains(task_launch_failure_text(&arena, &launch, ENOENT), "--shell");
    launch.argv[0] = "true";
    launch.env = (char *[]){"PATH=/nowhere", NULL};
    char **own = environ;
    int error = task_launch_exec(&launch);
    environ = own;
    ck_assert_uint_eq(task_launch_failure_code(error), 127);
    ck_assert_contains(task_launch_failure_text(&arena, &launch, error),
                       "'true': command not found");
    ck_assert_uint_eq(task_launch_failure_code(EACCES), 126);
}
END_TEST

START_TEST(an_equal_path_is_not_the_same_directory)
{
    fault_t fault;
    Pb__DirectoryId *here = directory_id_read(&arena, "/usr", &fault), elsewhere = *here;

    ck_assert(directory_id_match(here, directory_id_read(&arena, "/usr/bin/..", &fault)));
    ck_assert(!directory_id_match(here, directory_id_read(&arena, "/usr/bin", &fault)));
    here->networked = elsewhere.networked = false;
    elsewhere.machine = "a clone of this machine";
    ck_assert(!directory_id_match(here, &elsewhere));
    elsewhere.networked = true;
    ck_assert(directory_id_match(here, &elsewhere));
    ck_assert_ptr_null(directory_id_read(&arena, "/no/such/folder", &fault));
    ck_assert_contains(fault.text, "/no/such/folder");
}
END_TEST

UNIT_MAIN("task_launch", placeholders_are_filled_once_and_other_braces_stay,
          a_job_stored_without_parallel_syntax_keeps_its_braces,
          the_job_beats_defaults_and_not_the_tasks_identity, the_longest_argument_still_starts,
          seeds_differ_between_tasks_and_jobs, a_value_is_one_exact_word_however_it_is_quoted,
          substitutions_have_quoting_of_their_own, comments_and_here_documents_do_not_confuse_it,
          a_broken_or_deep_script_is_left_to_the_shell, a_failure_to_start_names_its_cause,
          an_equal_path_is_not_the_same_directory)
