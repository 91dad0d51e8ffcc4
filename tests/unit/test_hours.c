#include "tests/unit/unit.h"
#include "worker/desktop/hours.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NIGHTS_AND_WEEKENDS                                                                        \
    "Mo19:00-Tu07:00 Tu19:00-We07:00 We19:00-Th07:00 Th19:00-Fr07:00 Fr19:00-Mo07:00"
#define TWO_EVENINGS "Mo18:30-Tu08:00 Tu18:30-We08:00"

static int minute_print(char *out, int minute)
{
    static const char *const DAYS[] = {"Su", "Mo", "Tu", "We", "Th", "Fr", "Sa"};

    return snprintf(out, 8, "%s%02d:%02d", DAYS[minute / DAY_MINUTES % 7], minute / 60 % 24,
                    minute % 60);
}

/* Each open stretch, in the order of their starts. */
static const char *stretches(const char *text)
{
    static char out[1024];
    char *end = out;
    hours_t hours = {0};
    fault_t fault;

    ck_assert_msg(hours_add(&hours, text, &fault), "%s", fault.text);
    for (int start = 0; start < WEEK_MINUTES; start++) {
        int stop = start;

        if (!hours.open[start] || hours.open[(start + WEEK_MINUTES - 1) % WEEK_MINUTES])
            continue;
        while (hours.open[stop % WEEK_MINUTES])
            stop++;
        *end++ = ' ';
        end += minute_print(end, start);
        *end++ = '-';
        end += minute_print(end, stop);
    }
    return end == out ? "always" : out + 1;
}

START_TEST(hours_are_read_as_people_type_them)
{
    static const char *const CASES[][2] = {
        {"nights and weekends", NIGHTS_AND_WEEKENDS},
        {"Weekends, Nights", NIGHTS_AND_WEEKENDS},
        {"weekends & 7pm-7am", NIGHTS_AND_WEEKENDS},
        {"19:00-07:00, Sat, Sun", NIGHTS_AND_WEEKENDS},
        {"19-7 daily; sat-sun all day;", NIGHTS_AND_WEEKENDS},
        {"Mon-Thu 19-7, Fri 19:00 - Mon 07:00", NIGHTS_AND_WEEKENDS},
        {"Mon-Tue 18:30-08:00", TWO_EVENINGS},
        {"monday to tuesday from 6:30 p.m. until 8 A.M.", TWO_EVENINGS},
        {"Mo\u2013Tu\u00A018.30 \u2013 8.00", TWO_EVENINGS},
        {"MON., TUES.: 1830-0800", TWO_EVENINGS},
        {"18h30-8h on Mondays Tuesdays", TWO_EVENINGS},
        {"Mon and Tue 18:30:00-08:00:00", TWO_EVENINGS},
        {"Wed 0-8, 18-24", "We00:00-We08:00 We18:00-Th00:00"},
        {"Wed noon-midnight", "We12:00-Th00:00"},
        {"Wed 12am-12pm", "We00:00-We12:00"},
        {"Wed 06-08, 9-11, 6pm-02:00", "We06:00-We08:00 We09:00-We11:00 We18:00-Th02:00"},
        {"Fri-Mon", "Fr00:00-Tu00:00"},
        {"weekends, Wed 9-17", "We09:00-We17:00 Sa00:00-Mo00:00"},
        {"Mon-Tue 9-17, Sat-Sun", "Mo09:00-Mo17:00 Tu09:00-Tu17:00 Sa00:00-Mo00:00"},
        {"weekend nights", "Su19:00-Mo07:00 Sa19:00-Su07:00"},
        {"0-24", "always"},
    };

    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        const char *got = stretches(CASES[i][0]);

        ck_assert_msg(strcmp(got, CASES[i][1]) == 0, "'%s' gave %s", CASES[i][0], got);
    }
}
END_TEST

START_TEST(unclear_hours_are_refused)
{
    static const char *const CASES[][2] = {
        {"", "no day or time"},
        {"evenings", "'evenings' is not"},
        {"not weekends", "'not' is not"},
        {"25:00-8", "'25:00' is not"},
        {"18:75-8", "'18:75' is not"},
        {"13pm-8am", "'13pm' is not"},
        {"18:00", "a start and an end"},
        {"18:00-", "a start and an end"},
        {"Mon-", "between two days"},
        {"6-8pm", "am or pm"},
        {"9-5", "am and pm"},
        {"6:00-8:00", "am and pm"},
        {"18-18", "ends when it starts"},
        {"Mon 8-12 Tue 9-10", "put ';'"},
        {"Mon-Wed, Fri 9-17", "unclear"},
        {"weekends, 18-8", "unclear"},
        {"18-8 on Mon, Tue", "unclear"},
    };

    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        hours_t hours = {0};
        fault_t fault;

        ck_assert_msg(!hours_add(&hours, CASES[i][0], &fault), "'%s' was taken", CASES[i][0]);
        ck_assert_msg(strstr(fault.text, CASES[i][1]), "%s", fault.text);
    }
}
END_TEST

START_TEST(a_night_is_shorter_when_the_clocks_go_forward)
{
    const time_t saturday_at_19 = 1774720800; /* 28 March 2026, in central Europe */
    hours_t hours = {0};
    fault_t fault;

    setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
    tzset();
    ck_assert(hours_add(&hours, "nights", &fault));
    ck_assert(!hours_include(&hours, saturday_at_19 - 1));
    ck_assert_int_eq(hours_next_change(&hours, saturday_at_19 - 1), saturday_at_19);
    ck_assert_int_eq(hours_next_change(&hours, saturday_at_19) - saturday_at_19, 11L * 3600);
    ck_assert(hours_add(&hours, "7-19", &fault));
    ck_assert_int_eq(hours_next_change(&hours, saturday_at_19), 0);
}
END_TEST

UNIT_MAIN("hours", hours_are_read_as_people_type_them, unclear_hours_are_refused,
          a_night_is_shorter_when_the_clocks_go_forward)
