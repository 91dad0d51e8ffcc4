#include "common/transfer/link_gauge.h"

/* In bytes a microsecond: above a gigabit link, and well below what one core compresses. */
#define FAST_RATE 150
#define SAMPLE_TIME (40 * MILLISECOND)
#define SAMPLE_BYTES BULK_WINDOW
#define DOUBTS 8
#define VERDICT_SAMPLES 100 /* a verdict of slow lasts for so many times its sample */
#define WHOLE 256U

bool link_gauge_is_slow(const link_gauge_t *self, int64_t now)
{
    return now < self->slow_until;
}

static void sample_judge(link_gauge_t *self, int64_t now)
{
    if (self->sample_bytes >= (uint64_t)self->sample_time * FAST_RATE)
        self->doubts = DOUBTS;
    else if (self->doubts > 0)
        self->doubts--;
    else
        self->slow_until = now + MIN(VERDICT_SAMPLES * self->sample_time, MINUTE);
    self->sample_time = 0;
    self->sample_bytes = 0;
}

void link_gauge_note(link_gauge_t *self, int64_t sent_at, int64_t now, size_t carried,
                     size_t plain_size)
{
    int64_t took = now - MAX(sent_at, self->replied_at);

    self->replied_at = now;
    if (MAX(carried, plain_size) < INLINE_LIMIT) /* its time is mostly the distance */
        return;
    self->shrunk_to = plain_size > carried ? (unsigned)(carried * WHOLE / plain_size) + 1 : 0;
    if (plain_size || link_gauge_is_slow(self, now))
        return;
    self->sample_time += took;
    self->sample_bytes += carried;
    if (self->sample_time >= SAMPLE_TIME || self->sample_bytes >= SAMPLE_BYTES)
        sample_judge(self, now);
}

size_t link_gauge_weigh(const link_gauge_t *self, int64_t now, size_t plain_size)
{
    if (!self->shrunk_to || !link_gauge_is_slow(self, now))
        return plain_size;
    return plain_size * MAX(self->shrunk_to, WHOLE / COMPRESSED_WINDOWS) / WHOLE;
}
