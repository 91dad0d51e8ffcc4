#include "jobmanager/understudy.h"

#include "common/base/limits.h"
#include "common/base/mem.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* It steps in when it sees the same absence twice, this far apart. */
#define LOOK_INTERVAL (10 * MILLISECOND)

struct understudy {
    void (*turn)(void *context);
    void *context;
    pthread_t thread;
    pthread_mutex_t stage; /* held by whichever thread runs the loop */
    int back;              /* readable while the main thread waits for the stage */
    int alarm;             /* ends a doze */
    atomic_uint moves;     /* of the main thread: odd while it is away */
    atomic_bool dozing, ending;
};

static void stand_in(understudy_t *self, unsigned absence)
{
    if (pthread_mutex_trylock(&self->stage) != 0)
        return;
    while (self->moves == absence)
        self->turn(self->context);
    pthread_mutex_unlock(&self->stage);
}

/* So that an idle manager has nothing that wakes. */
static void doze(understudy_t *self, unsigned seen)
{
    eventfd_t rings;

    self->dozing = true;
    if (self->moves == seen)
        eventfd_read(self->alarm, &rings);
    self->dozing = false;
}

static void *understudy_run(void *context)
{
    understudy_t *self = context;

    while (!self->ending) {
        unsigned seen = self->moves;

        usleep(LOOK_INTERVAL);
        if (self->moves == seen)
            (seen % 2 ? stand_in : doze)(self, seen);
    }
    return NULL;
}

understudy_t *understudy_new(void (*turn)(void *context), void *context)
{
    understudy_t *self = mem_zeroed(sizeof *self);

    *self = (understudy_t){.turn = turn,
                           .context = context,
                           .stage = PTHREAD_MUTEX_INITIALIZER,
                           .back = eventfd(0, EFD_CLOEXEC),
                           .alarm = eventfd(0, EFD_CLOEXEC)};
    pthread_mutex_lock(&self->stage);
    if (self->back < 0 || self->alarm < 0 ||
        pthread_create(&self->thread, NULL, understudy_run, self) != 0)
        abort();
    return self;
}

void understudy_destroy(understudy_t **self)
{
    understudy_t *understudy = *self;

    understudy->ending = true;
    eventfd_write(understudy->alarm, 1);
    pthread_join(understudy->thread, NULL);
    pthread_mutex_unlock(&understudy->stage);
    close(understudy->back);
    close(understudy->alarm);
    free(understudy);
    *self = NULL;
}

int understudy_fd(const understudy_t *self)
{
    return self->back;
}

void understudy_cover(understudy_t *self)
{
    self->moves++;
    if (atomic_exchange(&self->dozing, false))
        eventfd_write(self->alarm, 1);
    pthread_mutex_unlock(&self->stage);
}

void understudy_relieve(understudy_t *self)
{
    eventfd_t knocks;

    self->moves++;
    if (pthread_mutex_trylock(&self->stage) == 0)
        return;
    eventfd_write(self->back, 1);
    pthread_mutex_lock(&self->stage);
    eventfd_read(self->back, &knocks);
}
