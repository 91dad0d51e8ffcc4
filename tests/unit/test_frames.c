#include "common/base/frames.h"
#include "tests/unit/unit.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

START_TEST(descriptors_for_an_end_that_has_gone_are_closed)
{
    int ends[2], given = dup(STDERR_FILENO);

    signal(SIGPIPE, SIG_IGN);
    ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    close(ends[1]);

    frames_t frames = {.fd = ends[0], .fds = {given}, .fd_count = 1};

    frames_put(&frames, 1, NULL, 0);
    ck_assert(!frames_flush(&frames));
    ck_assert_uint_eq(frames.fd_count, 0);
    ck_assert_int_eq(fcntl(given, F_GETFD), -1);
    frames_close(&frames);
}
END_TEST

UNIT_MAIN("frames", descriptors_for_an_end_that_has_gone_are_closed)
