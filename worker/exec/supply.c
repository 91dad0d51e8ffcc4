#include "worker/exec/supply.h"

#include "common/clock.h"
#include "common/log.h"
#include "worker/exec/cache.h"
#include "worker/net/download.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define PAUSE (5 * MILLISECOND)
#define ORDER_LIMIT                                                                                \
    (FRAME_LIMIT / 2 / sizeof(parcel_t)) /* the rest are ordered when they are opened */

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
            fault_record(failure, FAULT_FAILED, "the worker cannot get the task's files: %.*s",
                         (int)frame->size, (const char *)frame->data);
    }
}

/* Obeys all that has come. It goes on while it is suspended and, if `patient`, until supplied. */
static bool orders_obey(guardian_t *self, bool patient, fault_t *fault)
{
    preparation_t *state = &self->preparation;
    struct pollfd socket = {.fd = self->frames.fd, .events = POLLIN};
    frame_t frame;

    for (fault->kind = FAULT_NONE; !state->stopped;) {
        bool waits = (patient && state->waiting) || state->suspended;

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

static cache_client_t client_of(const guardian_t *self)
{
    return (cache_client_t){self->job.ids.database, self->job.ids.id, self->job.owner->id};
}

bool supply_may_go_on(guardian_t *guardian, fault_t *fault)
{
    return orders_obey(guardian, false, fault);
}

bool supply_await(guardian_t *guardian, fault_t *fault)
{
    return !guardian->preparation.waiting || orders_obey(guardian, true, fault);
}

bool supply_pause(guardian_t *guardian, fault_t *fault)
{
    poll(&(struct pollfd){.fd = guardian->frames.fd, .events = POLLIN}, 1, PAUSE / MILLISECOND);
    return orders_obey(guardian, false, fault);
}

static void needs_send(guardian_t *self, const parcel_t *parcels, size_t count)
{
    guardian_needs_t needs = {self->preparation.ticket, client_of(self)};

    frames_put(&self->frames, GUARDIAN_NEEDS, &needs, sizeof needs);
    frames_add(&self->frames, parcels, MIN(count, ORDER_LIMIT) * sizeof *parcels);
    frames_flush(&self->frames);
    self->preparation.waiting = true;
}

char *supply_path(const guardian_t *guardian, const parcel_t *parcel)
{
    cache_client_t client = client_of(guardian);

    return cache_path(guardian->cache, &client, parcel);
}

void supply_discard(const guardian_t *guardian, const parcel_t *parcel)
{
    char *path = supply_path(guardian, parcel);

    log_fault("'%s' is damaged, and is fetched again", path);
    unlink(path);
    free(path);
}

/* Also marks it as used just now. */
static int parcel_open(const guardian_t *self, const parcel_t *parcel)
{
    char *path = supply_path(self, parcel);
    int fd = open(path, O_RDONLY | O_CLOEXEC);

    if (fd >= 0)
        futimens(fd, NULL);
    free(path);
    return fd;
}

uint64_t supply_inode(const guardian_t *guardian, const parcel_t *parcel)
{
    char *path = supply_path(guardian, parcel);
    struct stat status;
    bool here = stat(path, &status) == 0;

    free(path);
    return here ? status.st_ino : 0;
}

void supply_order(guardian_t *guardian, const parcel_t *parcels, size_t count)
{
    size_t here = 0;

    while (here < count && supply_inode(guardian, &parcels[here]))
        here++;
    if (here < count)
        needs_send(guardian, parcels, count);
}

int supply_open_draft(const guardian_t *guardian, const parcel_t *parcel)
{
    char *path = supply_path(guardian, parcel);
    char *draft = mem_format("%s" DOWNLOAD_DRAFT_SUFFIX, path);
    int fd = open(draft, O_RDONLY | O_CLOEXEC);

    free(draft);
    free(path);
    return fd;
}

int supply_open(guardian_t *guardian, const parcel_t *parcel, fault_t *fault)
{
    if (!supply_await(guardian, fault))
        return -1;

    int fd = parcel_open(guardian, parcel);

    if (fd >= 0)
        return fd;
    needs_send(guardian, parcel, 1);
    if (!supply_await(guardian, fault))
        return -1;
    if ((fd = parcel_open(guardian, parcel)) < 0)
        fault_record(fault, FAULT_FAILED, "the worker cannot read its cache '%s': %m",
                     guardian->cache);
    return fd;
}
