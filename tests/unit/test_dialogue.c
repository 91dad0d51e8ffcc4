#include "jobmanager/dialogue.h"
#include "tests/unit/unit.h"

/* Whether the loop stays awake after that many turns, taken in rotation. */
static bool stays_awake(unsigned peers, unsigned turns, int64_t pause)
{
    dialogue_t dialogue = {0};
    int64_t now = HOUR;

    for (unsigned turn = 0; turn < turns; turn++) {
        now += pause;
        dialogue_on_message(&dialogue, 1 + turn % peers, now);
        dialogue_on_answered(&dialogue, now);
    }
    ck_assert_int_le(dialogue_expects_until(&dialogue), now + MILLISECOND);
    return dialogue_expects_until(&dialogue) > now;
}

START_TEST(a_few_quick_peers_keep_it_awake)
{
    ck_assert(stays_awake(3, 100, 200));
}
END_TEST

START_TEST(a_crowd_a_slow_peer_or_one_command_does_not)
{
    ck_assert(!stays_awake(50, 1000, 200));
    ck_assert(!stays_awake(3, 1000, 5 * MILLISECOND));
    ck_assert(!stays_awake(2, 10, 200));
}
END_TEST

START_TEST(it_sleeps_once_others_need_the_processor)
{
    dialogue_t dialogue = {0};

    for (int turn = 0; turn < 1000; turn++)
        dialogue_on_message(&dialogue, 1, 0);
    for (int yield = 0; yield < 100; yield++)
        dialogue_on_yielded(&dialogue, 20);
    ck_assert_int_gt(dialogue_expects_until(&dialogue), 0);
    dialogue_on_yielded(&dialogue, 500);
    dialogue_on_yielded(&dialogue, 500);
    ck_assert_int_eq(dialogue_expects_until(&dialogue), 0);
}
END_TEST

UNIT_MAIN("dialogue", it_sleeps_once_others_need_the_processor, a_few_quick_peers_keep_it_awake,
          a_crowd_a_slow_peer_or_one_command_does_not)
