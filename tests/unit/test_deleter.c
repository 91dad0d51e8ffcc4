#include "tests/unit/unit.h"
#include "worker/guardian/files/deleter.h"

#include <fcntl.h>
#include <unistd.h>

#define SIZE ((off_t)(3 * DELETER_STEP))

static int steps_to_free(bool removed, off_t *left)
{
    char path[] = "/tmp/jm-deleter-XXXXXX";
    int fd = mkstemp(path), steps = 0;
    deleter_t deleter = {0};

    ck_assert_int_eq(ftruncate(fd, SIZE), 0);
    deleter_hold(&deleter, AT_FDCWD, path);
    if (removed)
        unlink(path);
    while (deleter_step(&deleter))
        steps++;
    *left = lseek(fd, 0, SEEK_END);
    unlink(path);
    close(fd);
    return steps;
}

START_TEST(only_a_file_with_no_name_is_cut_down)
{
    off_t left;

    ck_assert_int_eq(steps_to_free(true, &left), 3);
    ck_assert_int_eq(left, DELETER_STEP);
    ck_assert_int_eq(steps_to_free(false, &left), 1);
    ck_assert_int_eq(left, SIZE);
}
END_TEST

UNIT_MAIN("deleter", only_a_file_with_no_name_is_cut_down)
