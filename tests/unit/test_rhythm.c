#include "tests/unit/unit.h"
#include "worker/guardian/checkpoint/rhythm.h"

#define LOOK (5 * MILLISECOND)

enum {
    FIRST_FILE = 1,
    LAST_FILE = 2
};

typedef struct {
    rhythm_t rhythm;
    sight_t sight;
    int64_t now;
} program_t;

static program_t program_start(void)
{
    return (program_t){.rhythm = rhythm_begin(&(sight_t){0}, 0), .sight.names = 1};
}

/* Writes that file, and waits. Returns whether the set counted as whole at any look. */
static bool write_and_wait(program_t *self, uint64_t file, int64_t pause)
{
    const rhythm_t *rhythm = &self->rhythm;
    bool whole = false;

    self->sight.closed++;
    self->sight.newest = self->sight.newest_names = file;
    for (int64_t end = self->now + pause; self->now < end; self->now += LOOK) {
        rhythm_note(&self->rhythm, &self->sight, self->now);
        whole |= rhythm->looked_at - rhythm->changed_at >= rhythm_quiet_needed(rhythm);
    }
    return whole;
}

START_TEST(a_set_is_whole_between_rounds_and_never_within_one)
{
    static const int64_t pauses[][2] = {{5, 30}, {20, 200}, {500, 700}, {1500, 60000}};

    for (size_t i = 0; i < COUNT_OF(pauses); i++) {
        program_t program = program_start();

        for (int round = 0; round < 200; round++) {
            ck_assert(!write_and_wait(&program, FIRST_FILE, pauses[i][0] * MILLISECOND));
            ck_assert(write_and_wait(&program, LAST_FILE, pauses[i][1] * MILLISECOND) ||
                      round == 0);
        }
    }
}
END_TEST

START_TEST(a_first_round_that_adds_to_one_file_bit_by_bit_is_not_whole)
{
    program_t program = program_start();

    for (; program.sight.closed_size < 8; program.sight.closed_size++)
        ck_assert(!write_and_wait(&program, FIRST_FILE, 200 * MILLISECOND));
}
END_TEST

START_TEST(a_round_that_is_held_up_is_not_taken_for_a_whole_one)
{
    program_t program = program_start();

    for (int round = 1; round < 500; round++) {
        bool stalls = round > 50 && round % 7 == 0;

        ck_assert(!write_and_wait(&program, FIRST_FILE, stalls ? SECOND : LOOK));
        ck_assert(write_and_wait(&program, LAST_FILE, 100 * MILLISECOND) || round < 50);
    }
}
END_TEST

/* A round of 160 ms has its first file written at 0, and its last at 10. */
START_TEST(a_guardian_that_is_kept_from_looking_learns_no_wrong_pause)
{
    for (unsigned seed = 1; seed <= 2000; seed++) {
        program_t program = program_start();
        const rhythm_t *rhythm = &program.rhythm;
        unsigned state = seed, whole = 0;

        for (int looks = 0; looks < 400; looks++) {
            int64_t round = program.now / (160 * MILLISECOND);
            bool torn = program.now % (160 * MILLISECOND) < 10 * MILLISECOND;

            program.sight.closed = (uint64_t)(2 * round + !torn + 1);
            program.sight.newest = program.sight.newest_names = torn ? FIRST_FILE : LAST_FILE;
            rhythm_note(&program.rhythm, &program.sight, program.now);
            if (rhythm->looked_at - rhythm->changed_at >= rhythm_quiet_needed(rhythm)) {
                ck_assert_msg(!torn, "seed %u, look %d", seed, looks);
                whole++;
            }
            program.now += LOOK + (rand_r(&state) % 3 ? 0 : rand_r(&state) % SECOND / 2);
        }
        ck_assert_msg(whole > 0, "seed %u", seed);
    }
}
END_TEST

START_TEST(one_long_pause_is_forgotten_and_so_is_a_file_that_is_no_longer_written)
{
    program_t program = program_start();
    bool whole = false;

    write_and_wait(&program, LAST_FILE, 3 * SECOND);
    while (program.now < 20 * SECOND)
        whole = write_and_wait(&program, FIRST_FILE, 100 * MILLISECOND);
    ck_assert(whole);
}
END_TEST

START_TEST(an_open_file_is_a_log_only_once_it_has_outlasted_rounds)
{
    program_t program = program_start();

    program.sight.open = program.sight.rewrites = true;
    program.sight.open_size = 10;
    write_and_wait(&program, FIRST_FILE, MINUTE);
    ck_assert(!rhythm_open_are_logs(&program.rhythm));
    write_and_wait(&program, FIRST_FILE, MINUTE);
    write_and_wait(&program, FIRST_FILE, MINUTE);
    ck_assert(rhythm_open_are_logs(&program.rhythm));
    program.sight.open_size = 0;
    write_and_wait(&program, FIRST_FILE, MINUTE);
    ck_assert(!rhythm_open_are_logs(&program.rhythm));
}
END_TEST

UNIT_MAIN("rhythm", a_set_is_whole_between_rounds_and_never_within_one,
          a_first_round_that_adds_to_one_file_bit_by_bit_is_not_whole,
          a_round_that_is_held_up_is_not_taken_for_a_whole_one,
          a_guardian_that_is_kept_from_looking_learns_no_wrong_pause,
          one_long_pause_is_forgotten_and_so_is_a_file_that_is_no_longer_written,
          an_open_file_is_a_log_only_once_it_has_outlasted_rounds)
