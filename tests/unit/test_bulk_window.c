#include "common/transfer/bulk_window.h"
#include "tests/unit/unit.h"

START_TEST(the_window_follows_the_quickest_reply)
{
    bulk_window_t window = {0};

    ck_assert_uint_eq(bulk_window_bytes(&window), MIB);
    bulk_window_note_reply(&window, SECOND);
    ck_assert_uint_eq(bulk_window_bytes(&window), BULK_WINDOW);
    bulk_window_note_reply(&window, 3 * MILLISECOND);
    ck_assert_uint_eq(bulk_window_bytes(&window), 2 * MIB);
    bulk_window_note_reply(&window, 0);
    bulk_window_note_reply(&window, SECOND);
    ck_assert_uint_eq(bulk_window_bytes(&window), MIB);
}
END_TEST

UNIT_MAIN("bulk_window", the_window_follows_the_quickest_reply)
