#include "worker/exec/supply.h"

#include "common/clock.h"
#include "worker/exec/cache.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static void order_obey(guardian_t *self, frame_t *frame, fault_t *failure)
{
    preparation_t *state = &self->preparation;
    guardian_stop_t stop;

    if (frame->kind == GUARDIAN_RUN) {
        guardian_enqueue(self, frame);
    } else if (frame->kind == GUARDIAN_STOP && frame_take(frame, &stop, sizeof stop)) {
        guardian_skip_queue(self);
        state->stopped |= stop.ticket == state->ticket;
    } else if (frame->kind == GUARDIAN_SUSPEND || frame->kind == GUARDIAN_RESUME) {
        state->suspended = frame->kind == GUARDIAN_SUSPEND;
    } else if (frame->kind == GUARDIAN_SUPPLIED) {
        uint64_t ticket = 0;

        frame_take(frame, &ticket, sizeof ticket);
        state->waiting &= ticket != state->ticket;
        if (ticket == state->ticket && frame->size > 0)
            fault_record(failure, FAULT_FAILED, "the worker cannot get the attached files: %.*s",
                         (int)frame->size, (const char *)frame->data);
    }
}

/* Returns when nothing is awaited, and nothing more has come. */
static bool orders_obey(guardian_t *self, fault_t *fault)
{
    preparation_t *state = &self->preparation;
    struct pollfd socket = {.fd = self->frames.fd, .events = POLLIN};
    frame_t frame;

    for (fault->kind = FAULT_NONE; !state->stopped;) {
        bool waits = state->waiting || state->suspended;

        if (frames_next(&self->frames, &frame)) {
            order_obey(self, &frame, fault);
            continue;
        }
        if (self->queue.count > 0 && (waits || clock_steady() >= self->queue.at[0].run.start_by))
            guardian_skip_queue(self);
        if (!waits && poll(&socket, 1, 0) <= 0)
            return fault->kind == FAULT_NONE;
        if (frames_fill(&self->frames) == FRAMES_ENDED)
            state->stopped = self->orphaned = true;
    }
    return fault_set(fault, FAULT_FAILED, "the task was stopped before it began");
}

bool supply_may_go_on(void *guardian)
{
    fault_t ignored;

    return orders_obey(guardian, &ignored);
}

static cache_client_t client_of(const guardian_t *self)
{
    return (cache_client_t){self->job.ids.database, self->job.ids.id, self->job.owner->id};
}

static bool supply_ask(guardian_t *self, const uint8_t *digests, size_t count, fault_t *fault)
{
    guardian_needs_t needs = {self->preparation.ticket, client_of(self)};

    frames_put(&self->frames, GUARDIAN_NEEDS, &needs, sizeof needs);
    frames_add(&self->frames, digests, count * DIGEST_SIZE);
    frames_flush(&self->frames);
    self->preparation.waiting = true;
    return orders_obey(self, fault);
}

/* Also marks it as used just now. */
static int blob_open(const guardian_t *self, const uint8_t *digest)
{
    cache_client_t client = client_of(self);
    char *path = cache_path(self->cache, &client, digest);
    int fd = open(path, O_RDONLY | O_CLOEXEC);

    if (fd >= 0)
        futimens(fd, NULL);
    free(path);
    return fd;
}

bool supply_await(guardian_t *guardian, const uint8_t *digests, size_t count, fault_t *fault)
{
    for (size_t i = 0; i < count; i++) {
        int fd = blob_open(guardian, digests + i * DIGEST_SIZE);

        if (fd < 0)
            return supply_ask(guardian, digests, count, fault);
        close(fd);
    }
    return true;
}

int supply_open(guardian_t *guardian, const uint8_t *digest, fault_t *fault)
{
    int fd = blob_open(guardian, digest);

    if (fd >= 0 || !supply_ask(guardian, digest, 1, fault))
        return fd;
    if ((fd = blob_open(guardian, digest)) < 0)
        fault_record(fault, FAULT_FAILED, "the worker cannot read its cache '%s': %m",
                     guardian->cache);
    return fd;
}
