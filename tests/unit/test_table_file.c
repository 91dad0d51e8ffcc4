#include "client/lib/input/table_file.h"
#include "common/base/fs.h"
#include "common/base/limits.h"
#include "tests/unit/unit.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define CLEAN "name=ann|dose=1.5|\nname=bo b|dose=2|\n"

static arena_t arena;

/* A line of NAME=VALUE| for each row, or else the error. */
static const char *read_bytes(char *command, const char *bytes, size_t size)
{
    int fd = memfd_create("table", 0);
    braces_t braces = braces_find(&arena, &command, 1);
    fault_t fault = {0};
    bytes_t rows = {0};

    ck_assert(fs_write_all(fd, bytes, size));
    table_file_t *table =
        table_file_open(arena_format(&arena, "/proc/self/fd/%d", fd), &braces, &fault);

    for (const char *const *values; table && (values = table_file_next(table, &fault));) {
        size_t count;
        const char *const *columns = table_file_columns(table, &count);

        for (size_t i = 0; i < count; i++) {
            const char *pair = arena_format(&arena, "%s=%s|", columns[i], values[i]);

            bytes_append(&rows, pair, strlen(pair));
        }
        bytes_append(&rows, "\n", 1);
    }
    bytes_append(&rows, "", 1);
    const char *result = arena_string(&arena, fault.kind ? fault.text : (char *)rows.at);

    table_file_close(&table);
    free(rows.at);
    close(fd);
    return result;
}

static const char *read_for(char *command, const char *text)
{
    return read_bytes(command, text, strlen(text));
}

static const char *read_table(const char *text)
{
    return read_for("{name} {dose}", text);
}

START_TEST(tables_as_people_save_them_read_as_clean_ones)
{
    static const char *const SAVED[] = {
        "name,dose\nann,1.5\nbo b,2\n",
        "\xEF\xBB\xBFname,dose\r\nann,1.5\r\nbo b,2",
        "name,dose\rann,1.5\rbo b,2\r",
        "\n\nname;dose\n\nann;1.5\n;\n  \nbo b;2\n\n",
        "name\tdose\nann\t1.5\n\t\nbo b\t2\n",
        "name|dose\nann|1.5\nbo b|2\n",
        "```csv\nname,dose\nann,1.5\nbo b,2\n```\n",
        "| name | dose |\n|:--|---:|\n| ann | 1.5 |\n| bo b | 2 |\n",
        "sep=;\nname;dose\nann;1.5\nbo b;2\n",
        "\"name\",\"dose\"\n\"ann\",\"1.5\"\n\"bo b\",\"2\"\n",
        "Doses\n\nname,dose\nann,1.5\nbo b,2\n",
        "Doses,\n,\nname,dose\nann,1.5\nbo b,2\n",
        "name\nname,dose\nann,1.5\nbo b,2\n",
        " name ,\" dose\xC2\xA0\"\nann , 1.5\nbo b, 2\n",
        "name,dose,,\nann,1.5,,\nbo b,2\n",
        ",name,dose\n,ann,1.5\n,bo b,2\n",
        "\"\",name,dose\n0,ann,1.5\n1,bo b,2\n",
    };

    for (size_t i = 0; i < COUNT_OF(SAVED); i++) {
        ck_assert_str_eq(read_table(SAVED[i]), CLEAN);
        ck_assert_str_eq(read_for("$JM_ITEM", SAVED[i]), CLEAN);
    }
}
END_TEST

START_TEST(the_command_shows_which_row_is_the_header)
{
    ck_assert_str_eq(read_table("Doses, in March\nname,dose\nann,1.5\nbo b,2\n"), CLEAN);
    ck_assert_str_eq(read_table("a,b,c\n\"A\" title\nname;dose\nann;1.5\nbo b;2\n"), CLEAN);
    ck_assert_str_eq(read_table("NAME,Dose\nann,1.5\nbo b,2\n"), CLEAN);
    ck_assert_str_eq(read_table("name,dose\nname,3\n"), "name=name|dose=3|\n");
    ck_assert_str_eq(read_for("{x}", "a, mg;x\n1,5;3\n"), "a, mg=1,5|x=3|\n");
    ck_assert_str_eq(read_for("${home} {a}", "HOME,a\n1,2\n"), "HOME=1|a=2|\n");
    ck_assert_str_eq(read_for("{a}", "A,a\n1,2\n"), "A=1|a=2|\n");
}
END_TEST

START_TEST(values_arrive_exact)
{
    ck_assert_str_eq(read_table("name,dose\r\n\" a,\"\"b\"\"\r\n\r\nc\",\r\n3.5\" disk,007\r\n"),
                     "name= a,\"b\"\n\nc|dose=|\nname=3.5\" disk|dose=007|\n");
    ck_assert_str_eq(read_table("```\nname\n\"a\n```\n\"\n--\n```\n"),
                     "name=a\n```\n|\nname=--|\n");
    ck_assert_str_eq(read_table("name\tdose\n\t2\nx\t\n"), "name=|dose=2|\nname=x|dose=|\n");
    ck_assert_str_eq(read_table("Title\nname\nSmith, J\n\"a;b\"\n"), "name=Smith, J|\nname=a;b|\n");
    ck_assert_str_eq(read_for("", "name\nann\nSmith, J\nbo\n"),
                     "name=ann|\nname=Smith, J|\nname=bo|\n");
}
END_TEST

START_TEST(doubtful_tables_are_refused_with_the_cause)
{
    static const char *const CASES[][2] = {
        {"", "is empty"},
        {"\n \n", "is empty"},
        {"name,dose\nann,1,5\n", "line 2 has 3 values"},
        {"name,dose\nann,1\n\nTotal\n", "line 4 has 1 of the 2 values"},
        {"name,dose,name\n1,2,3\n", "two columns named 'name'"},
        {"name,,dose\n1,2,3\n", "column 2, which has no name"},
        {"name,dose\n\"ann,1\nbo,2\n", "line 2 has a quote that is never closed"},
        {"name,dose\n\"ann,1\n\"bo\",2\n", "line 2 has a quote"},
        {"name,dose\nann,1\nname,dose\nbo,2\n", "line 3 repeats the header"},
        {"1,2\n3,4\n", "values where the header should be"},
        {"a,b;c\n1,2;3\n", "at each comma or at each semicolon"},
        {"PK\3\4", "spreadsheet"},
    };

    for (size_t i = 0; i < COUNT_OF(CASES); i++)
        ck_assert_contains(read_table(CASES[i][0]), CASES[i][1]);
    ck_assert_contains(read_bytes("", "\xFF\xFEn\0", 4), "is UTF-16");
    ck_assert_contains(read_bytes("", "a\nb\0", 4), "line 2 has a NUL");
}
END_TEST

START_TEST(long_files_keep_their_line_numbers_and_limits)
{
    char *lines = memset(arena_alloc(&arena, 2 * MIB + 1), '\n', 2 * MIB);

    lines[2 * MIB] = '\0';
    ck_assert_contains(read_table(arena_format(&arena, "name,dose%.5000sx\n", lines)), "line 5001");
    ck_assert_str_eq(read_table(arena_format(&arena, "%.5000sname,dose\nann,1.5\nbo b,2", lines)),
                     CLEAN);
    ck_assert_contains(read_table(arena_format(&arena, "name,dose\n\"%s", lines)),
                       "line 2 has a quote");
    ck_assert_contains(read_table(memset(lines, 'x', 2 * MIB)), "longer than the limit");
}
END_TEST

UNIT_MAIN("table_file", tables_as_people_save_them_read_as_clean_ones,
          the_command_shows_which_row_is_the_header, values_arrive_exact,
          doubtful_tables_are_refused_with_the_cause, long_files_keep_their_line_numbers_and_limits)
