#include "common/base/fs.h"
#include "common/base/limits.h"
#include "common/config/settings.h"
#include "tests/unit/unit.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct {
    char *name, *state, *join;
    setting_texts_t resource;
    bool shared;
    uint64_t slots, cache;
    int64_t lease;
} values_t;

static bool name_check(const char *text, fault_t *fault)
{
    return !strchr(text, '!') || fault_set(fault, FAULT_INPUT, "no shouting");
}

static const setting_t TABLE[] = {
    {"name", SETTING_TEXT, offsetof(values_t, name), .check = name_check},
    {"state", SETTING_TEXT, .offset = offsetof(values_t, state)},
    {"join", SETTING_TEXT, offsetof(values_t, join), .flag_only = true},
    {"resource", SETTING_TEXTS, .offset = offsetof(values_t, resource)},
    {"shared", SETTING_BOOL, .offset = offsetof(values_t, shared)},
    {"slots", SETTING_COUNT, offsetof(values_t, slots), .least = 1, .most = 4096},
    {"cache", SETTING_SIZE, .offset = offsetof(values_t, cache)},
    {"worker_lease", SETTING_DURATION, offsetof(values_t, lease), .least = SECOND, .most = HOUR},
    {NULL},
};

static arena_t arena;
static values_t values;
static fault_t fault;

static char *file_of(const char *bytes, size_t size)
{
    int fd = memfd_create("settings", 0);

    ck_assert(fs_write_all(fd, bytes, size));
    return arena_format(&arena, "/proc/self/fd/%d", fd);
}

static char *file_with(const char *text)
{
    return file_of(text, strlen(text));
}

static bool file_read(const char *text)
{
    values = (values_t){0};
    return settings_read_file(TABLE, &values, &arena, file_with(text), &fault);
}

static bool flags_read(const char *default_file, char **argv)
{
    settings_program_t program = {"test", "", default_file, TABLE};
    int argc = 0;

    while (argv[argc])
        argc++;
    values = (values_t){0};
    return settings_reload(&program, &values, &arena, argc, argv, &fault);
}

#define FLAGS_READ(default_file, ...)                                                              \
    flags_read(default_file, (char *[]){"test", __VA_ARGS__, NULL})

START_TEST(reads_every_type)
{
    ck_assert_msg(file_read("name = \"a # \\\"b\\\" /* 5 @\";\nresource = [\"x\", \"y\", \"z\"];\n"
                            "shared = true; slots = 8L\ncache = 8589934592;\n"
                            "worker_lease = \"90s\";"),
                  "%s", fault.text);
    ck_assert_str_eq(values.name, "a # \"b\" /* 5 @");
    ck_assert_uint_eq(values.resource.count, 3);
    ck_assert_str_eq(values.resource.at[0], "x");
    ck_assert_str_eq(values.resource.at[2], "z");
    ck_assert(values.shared);
    ck_assert_uint_eq(values.slots, 8);
    ck_assert_uint_eq(values.cache, 8 * GIB);
    ck_assert_int_eq(values.lease, 90 * SECOND);
}

START_TEST(reads_files_as_people_save_them)
{
    static const char *const FILES[] = {
        "\xEF\xBB\xBFslots = 3;\n", "# it's \"odd\r\nslots = 3;\r\n",
        "# old Mac\rslots = 3;\r",  "slots = 3; # the end",
        "slots = 3// the end",      "/* a\n\"b */ slots: \"3\"",
    };

    for (size_t i = 0; i < COUNT_OF(FILES); i++) {
        ck_assert_msg(file_read(FILES[i]), "file %zu: %s", i, fault.text);
        ck_assert_uint_eq(values.slots, 3);
    }
    ck_assert(file_read(""));
}

START_TEST(names_the_line_and_cause_of_a_fault)
{
    static const char *const CASES[][2] = {
        {"\nslot = 3;", ":2: unknown key 'slot': did you mean 'slots'?"},
        {"/*\r\n*/\r\nworker-lease = 3;", ":3: unknown key 'worker-lease': did you mean"},
        {"zebra = { a = 1; };", ":1: unknown key 'zebra'"},
        {"\n\n/* open\nslots = 3;", ":3: this comment is never closed"},
        {"name = \"a;\nstate = \"b\";", ":1: a quote is not closed"},
        {"name = \"a\";\"\nslots = 3;", ":1: a quote is not closed"},
        {"name = \"a\\", ":1: a quote is not closed"},
        {"\n@include \"/tmp\"\n", ":2: @include"},
        {"\nslots = 4294967297;", ":2: slots: "},
        {"slots = 18446744073709551617L;", ":1: slots: "},
        {"slots = -1;", ":1: slots: "},
        {"slots = 1.5;", ":1: slots: "},
        {"slots = 4 5;", ":1: two values in a row"},
        {"resource = [\"a\"\n\"b\"];", ":2: two values in a row"},
        {"slots = true;", ":1: slots: expected one number"},
        {"name = [\"a\"];", ":1: name: expected one value"},
        {"shared = 1;", ":1: shared: expected true or false"},
        {"worker_lease = \"2h\";", ":1: worker_lease: '2h' is too much"},
        {"worker_lease = \"2ms\";", ":1: worker_lease: '2ms' is too little"},
        {"name = \"a!\";", ":1: name: no shouting"},
        {"join = \"secret\";", ":1: 'join' can be given only as a flag"},
        {"slots = 1;\nslots = 2;", ":2: duplicate"},
        {"\nname = lab;", ":2: syntax error"},
    };

    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        ck_assert_msg(!file_read(CASES[i][0]), "accepted: %s", CASES[i][0]);
        ck_assert_contains(fault.text, "/proc/self/fd/");
        ck_assert_contains(fault.text, CASES[i][1]);
    }
}

START_TEST(refuses_what_is_not_a_text_file)
{
    ck_assert(!settings_read_file(TABLE, &values, &arena, file_of("\xFF\xFEs\0l\0", 6), &fault));
    ck_assert_contains(fault.text, "UTF-16");
    ck_assert(!settings_read_file(TABLE, &values, &arena, "/", &fault));
    ck_assert_contains(fault.text, "directory");
}

START_TEST(flags_beat_the_file)
{
    char *file = file_with("slots = 2; name = \"a\"; shared = true; resource = [\"x\"];");

    ck_assert(FLAGS_READ(NULL, "--slots=5", "--resource", "y=1", "--config", file, "--no-shared",
                         "--resource=z=2", "--join", "-"));
    ck_assert_uint_eq(values.slots, 5);
    ck_assert_str_eq(values.name, "a");
    ck_assert_str_eq(values.join, "-");
    ck_assert(!values.shared);
    ck_assert_uint_eq(values.resource.count, 2);
    ck_assert_str_eq(values.resource.at[1], "z=2");
}

START_TEST(the_default_file_yields_to_state)
{
    char *file = file_with("slots = 2;");

    ck_assert(FLAGS_READ(file, "--shared"));
    ck_assert_uint_eq(values.slots, 2);
    ck_assert(FLAGS_READ(file, "--state", "here"));
    ck_assert_uint_eq(values.slots, 0);
    ck_assert(FLAGS_READ("/no/such/file", "--shared"));
    ck_assert(!FLAGS_READ(NULL, "--config", "/no/such/file"));
}

START_TEST(refuses_wrong_flags)
{
    ck_assert(!FLAGS_READ(NULL, "--slot", "2"));
    ck_assert_contains(fault.text, "did you mean '--slots'");
    ck_assert(!FLAGS_READ(NULL, "--name", "--shared"));
    ck_assert_contains(fault.text, "--name needs a value");
    ck_assert(!FLAGS_READ(NULL, "--shared=false"));
    ck_assert_contains(fault.text, "takes no value");
    ck_assert(!FLAGS_READ(NULL, "--shared", "false"));
    ck_assert(!FLAGS_READ(NULL, "--slots", "0"));
    ck_assert_contains(fault.text, "--slots: ");
}

START_TEST(describes_all_but_secrets)
{
    size_t count;

    ck_assert(FLAGS_READ(NULL, "--join", "secret", "--resource", "a", "--resource", "b"));

    char **lines = settings_describe(TABLE, &values, &arena, &count);

    ck_assert_uint_eq(count, COUNT_OF(TABLE) - 2);
    ck_assert_str_eq(lines[2], "resource = [a, b]");
    for (size_t i = 0; i < count; i++)
        ck_assert(!strstr(lines[i], "secret"));
}

UNIT_MAIN("settings", reads_every_type, reads_files_as_people_save_them,
          names_the_line_and_cause_of_a_fault, refuses_what_is_not_a_text_file, flags_beat_the_file,
          the_default_file_yields_to_state, refuses_wrong_flags, describes_all_but_secrets)
