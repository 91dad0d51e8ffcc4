#include "common/base/limits.h"
#include "common/base/units.h"
#include "tests/unit/unit.h"

#include <string.h>

static int64_t duration(const char *text)
{
    int64_t value = 0;
    fault_t fault;

    return units_parse_duration(text, &value, &fault) ? value : -1;
}

static int64_t size(const char *text)
{
    uint64_t value = 0;
    fault_t fault;

    return units_parse_size(text, &value, &fault) ? (int64_t)value : -1;
}

START_TEST(durations_are_read_as_people_type_them)
{
    ck_assert_int_eq(duration("90"), 90 * SECOND);
    ck_assert_int_eq(duration("0"), 0);
    ck_assert_int_eq(duration(".3"), 300 * MILLISECOND);
    ck_assert_int_eq(duration("200ms"), 200 * MILLISECOND);
    ck_assert_int_eq(duration("1.5H"), 90 * MINUTE);
    ck_assert_int_eq(duration(" 1h 30min "), 90 * MINUTE);
    ck_assert_int_eq(duration("1:30:00"), 90 * MINUTE);
    ck_assert_int_eq(duration("2 days"), 2 * DAY);
    ck_assert_int_eq(duration("0.0000001"), 1);
}
END_TEST

START_TEST(doubtful_durations_are_refused)
{
    static const char *const WRONG[] = {"",    "s",   "-5",      "1:30", "1h30",  "5s1h",  "1,5h",
                                        "nan", "1e3", "1:61:00", "0x10", "3651d", "2 h x", "1.2.3"};

    for (size_t i = 0; i < COUNT_OF(WRONG); i++)
        ck_assert_msg(duration(WRONG[i]) == -1, "'%s' was taken", WRONG[i]);
}
END_TEST

START_TEST(sizes_are_powers_of_1024)
{
    ck_assert_int_eq(size("100"), 100);
    ck_assert_int_eq(size("512M"), 512 * MIB);
    ck_assert_int_eq(size("8gb"), 8 * GIB);
    ck_assert_int_eq(size("1.5 GiB"), 1536 * MIB);
    ck_assert_int_eq(size("1.5"), -1);
    ck_assert_int_eq(size("8X"), -1);
    ck_assert_int_eq(size("99999999999999999999T"), -1);
}
END_TEST

START_TEST(counts_keep_within_their_bounds)
{
    uint64_t count = 0;
    fault_t fault;

    ck_assert(units_parse_count("010", 1, 10, &count, &fault));
    ck_assert_uint_eq(count, 10);
    ck_assert(!units_parse_count("18446744073709551617", 0, UINT64_MAX, &count, &fault));
    ck_assert(!units_parse_count("-1", 0, UINT64_MAX, &count, &fault));
    ck_assert(!units_parse_count("3x", 0, 10, &count, &fault));
    ck_assert(!units_parse_count("0", 1, 10, &count, &fault));
    ck_assert_contains(fault.text, "from 1 to 10");
}
END_TEST

START_TEST(what_is_written_reads_back_a_little_smaller_at_most)
{
    for (int64_t value = 1; value < DURATION_LIMIT; value += value / 7 + 1) {
        int64_t time = duration(units_duration(value).text);
        int64_t bytes = size(units_size((uint64_t)value).text);

        ck_assert(time <= value && time > value / 2);
        ck_assert(bytes <= value && bytes >= value - value / 10);
    }
    ck_assert_int_eq(strcmp(units_duration(1500 * MILLISECOND).text, "1.5s"), 0);
    ck_assert_int_eq(strcmp(units_duration(-5).text, "0s"), 0);
    ck_assert_int_eq(strcmp(units_size(1536 * MIB).text, "1.5 GiB"), 0);
}
END_TEST

UNIT_MAIN("units", durations_are_read_as_people_type_them, doubtful_durations_are_refused,
          sizes_are_powers_of_1024, counts_keep_within_their_bounds,
          what_is_written_reads_back_a_little_smaller_at_most)
