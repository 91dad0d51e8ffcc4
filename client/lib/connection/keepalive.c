#include "client/lib/connection/keepalive.h"

#include "client/lib/connection/channel.h"
#include "common/base/clock.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

/* Well within the shortest client lease that a manager can have. */
#define INTERVAL (400 * MILLISECOND)

struct keepalive {
    pid_t process;
    jm_t *jm; /* its own, so that the program's hooks never run in this thread */
    pthread_t thread;
    bool started;
    atomic_bool stopping;
    pthread_mutex_t lock;
    pthread_cond_t change;
    VECTOR(jm_job_t) jobs;
};

static bool is_stopping(void *context)
{
    return ((struct keepalive *)context)->stopping;
}

static void job_forget(struct keepalive *self, jm_job_t job)
{
    for (size_t i = 0; i < self->jobs.count; i++)
        if (self->jobs.at[i] == job)
            self->jobs.at[i] = self->jobs.at[--self->jobs.count];
}

/* False if there is no such job any more. */
static bool job_name(jm_t *jm, jm_job_t job)
{
    call_t call = {0};
    Pb__Describe *describe = CALL_BEGIN(&call, DESCRIBE);

    describe->job = job;
    describe->keepalive = true;

    bool exists = CALL_RUN(jm, &call, JOB) || !error_is(FAULT_INPUT);

    call_clear(&call);
    return exists;
}

static void pause_locked(struct keepalive *self)
{
    struct timespec until;

    while (!self->stopping && self->jobs.count == 0)
        pthread_cond_wait(&self->change, &self->lock);

    int64_t end = clock_steady() + INTERVAL;

    until = (struct timespec){end / SECOND, end % SECOND * (1000000000 / SECOND)};
    while (!self->stopping &&
           pthread_cond_clockwait(&self->change, &self->lock, CLOCK_MONOTONIC, &until) == 0)
        continue;
}

static void *keepalive_run(void *context)
{
    struct keepalive *self = context;

    pthread_mutex_lock(&self->lock);
    while (!self->stopping) {
        pause_locked(self);
        /* From the end, since a removal moves the last one. */
        for (size_t i = self->jobs.count; !self->stopping && (i = MIN(i, self->jobs.count)); i--) {
            jm_job_t job = self->jobs.at[i - 1];

            pthread_mutex_unlock(&self->lock);

            bool exists = job_name(self->jm, job);

            pthread_mutex_lock(&self->lock);
            if (!exists)
                job_forget(self, job);
        }
    }
    pthread_mutex_unlock(&self->lock);
    return NULL;
}

static struct keepalive *keepalive_new(const jm_t *jm)
{
    struct keepalive *self = mem_zeroed(sizeof *self);
    profile_t profile = cluster_profile(jm);

    self->process = getpid();
    self->jm = cluster_new(&profile);
    self->jm->personal = jm->personal ? mem_string(jm->personal) : NULL;
    self->jm->daemons = jm->daemons;
    self->jm->database = jm->database;
    self->jm->contacted = true;
    self->jm->hooks = (jm_hooks_t){.interrupted = is_stopping, .context = self};
    pthread_mutex_init(&self->lock, NULL);
    pthread_cond_init(&self->change, NULL);
    return self;
}

static void keepalive_destroy(struct keepalive *self)
{
    pthread_mutex_lock(&self->lock);
    self->stopping = true;
    pthread_cond_signal(&self->change);
    pthread_mutex_unlock(&self->lock);
    if (self->started)
        pthread_join(self->thread, NULL);
    channel_close_cluster(self->jm);
    free(self->jobs.at);
    free(self);
}

/* One that came through fork() has no thread, and its lock may be held: it is left alone. */
static bool is_ours(const struct keepalive *self)
{
    return self && self->process == getpid();
}

static void thread_start(struct keepalive *self)
{
    sigset_t all, before;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    self->started = pthread_create(&self->thread, NULL, keepalive_run, self) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void keepalive_add(jm_t *jm, jm_job_t job)
{
    struct keepalive *self = jm->keepalive;

    if (!is_ours(self)) {
        struct keepalive *made = keepalive_new(jm);

        if (atomic_compare_exchange_strong(&jm->keepalive, &self, made))
            self = made;
        else
            keepalive_destroy(made);
    }
    pthread_mutex_lock(&self->lock);
    VECTOR_PUSH(self->jobs, job);
    if (!self->started)
        thread_start(self);
    pthread_cond_signal(&self->change);
    pthread_mutex_unlock(&self->lock);
}

void keepalive_remove(jm_t *jm, jm_job_t job)
{
    struct keepalive *self = jm->keepalive;

    if (!is_ours(self))
        return;
    pthread_mutex_lock(&self->lock);
    job_forget(self, job);
    pthread_mutex_unlock(&self->lock);
}

void keepalive_stop(jm_t *jm)
{
    struct keepalive *self = atomic_exchange(&jm->keepalive, NULL);

    if (is_ours(self))
        keepalive_destroy(self);
}
