/* Two ends of a tunnel, with a link between them that loses and refuses messages. */
#include "common/net/tunnel.h"
#include "tests/unit/unit.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define SIZE (600 * KIB)

static tunnel_t ends[2];
static unsigned short chance[3];

static bool message_pass(void *to, Pb__Message *message)
{
    long luck = nrand48(chance) % 10;

    if (luck > 1)
        tunnel_on_message(to, message->tunnel);
    return luck != 0;
}

static uint8_t byte_at(size_t offset)
{
    return (uint8_t)(offset * 7 + offset / 251);
}

static int source_make(void)
{
    static uint8_t bytes[SIZE];
    int fd = memfd_create("source", 0);

    for (size_t i = 0; i < SIZE; i++)
        bytes[i] = byte_at(i);
    ck_assert_int_eq(pwrite(fd, bytes, SIZE, 0), SIZE);
    return fd;
}

static size_t sink_check(int fd, size_t offset)
{
    uint8_t bytes[40000];
    ssize_t size = read(fd, bytes, 1 + nrand48(chance) % sizeof bytes);
    bool right = true;

    for (ssize_t i = 0; i < size; i++)
        right &= bytes[i] == byte_at(offset++);
    ck_assert(right);
    return offset;
}

static void passage_check(unsigned short seed)
{
    int sink[2];
    size_t taken = 0;

    chance[0] = seed;
    ck_assert_int_eq(pipe2(sink, O_NONBLOCK), 0);
    tunnel_init(&ends[0], 1, TUNNEL_TERMINAL_WINDOW * (1 + seed % 4));
    tunnel_init(&ends[1], 1, ends[0].window);
    ends[0].sources[0] = source_make();
    ends[1].sinks[0] = sink[1];
    while (taken < SIZE || !ends[1].sink_ended[0]) {
        tunnel_t *end = &ends[nrand48(chance) % 2];

        while (tunnel_wants_input(end, 0) && nrand48(chance) % 4)
            tunnel_read(end, 0);
        ck_assert_uint_le(ends[1].incoming.weight, ends[0].window + 65 * KIB);
        tunnel_write(end);
        if (nrand48(chance) % 4 == 0) /* as when a second has passed */
            end->speak_at = end->resend_asked_at = 0;
        tunnel_send(end, message_pass, &ends[end == ends]);
        taken = sink_check(sink[0], taken);
    }
    ck_assert_uint_eq(taken, SIZE);
    close(ends[0].sources[0]);
    close(sink[0]);
    close(sink[1]);
    tunnel_free(&ends[0]);
    tunnel_free(&ends[1]);
}

START_TEST(every_byte_comes_once_and_in_order)
{
    for (unsigned short seed = 0; seed < 20; seed++)
        passage_check(seed);
}

START_TEST(an_end_that_ignores_the_window_is_not_believed)
{
    static uint8_t bytes[64 * KIB];
    Pb__Tunnel message = PB__TUNNEL__INIT;
    Pb__TunnelPiece piece = PB__TUNNEL_PIECE__INIT;

    tunnel_init(&ends[0], 1, TUNNEL_WINDOW);
    piece.data = (ProtobufCBinaryData){sizeof bytes, bytes};
    message.piece = &piece;
    message.received = message.written = UINT64_MAX;
    for (piece.number = 1; piece.number < 1000; piece.number++)
        tunnel_on_message(&ends[0], &message);
    ck_assert_uint_lt(ends[0].incoming.weight, TUNNEL_WINDOW + 256 * KIB);
    tunnel_free(&ends[0]);
}

UNIT_MAIN("tunnel", every_byte_comes_once_and_in_order,
          an_end_that_ignores_the_window_is_not_believed)
