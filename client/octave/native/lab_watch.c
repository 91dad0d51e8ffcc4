#include "client/octave/native/lab_watch.h"

#include "client/octave/native/lab_inbox.h"
#include "common/base/limits.h"
#include "common/task/mail_address.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define TICK_NANOSECONDS 200000000L

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t closing = PTHREAD_COND_INITIALIZER;

static struct {
    pthread_t thread;
    bool has_thread;
    jm_t *jm;
    jm_job_t job;
    uint32_t order; /* 0 between orders */
    bool may_interrupt, has_interrupted;
    int output; /* a file in memory, in place of stdout and stderr */
    int originals[2];
    off_t sent;
} watch;

static void output_read(bytes_t *text, size_t most)
{
    struct stat status;

    fflush(stdout);
    if (fstat(watch.output, &status) != 0 || status.st_size <= watch.sent)
        return;

    size_t size = MIN((size_t)(status.st_size - watch.sent), most);

    VECTOR_RESERVE(*text, size);

    ssize_t got = pread(watch.output, text->at, size, watch.sent);

    text->count = (size_t)MAX(got, 0);
}

/* Whole lines if there are any, so that the labs' lines do not mix. Whether more may be waiting. */
static bool output_send(void)
{
    bytes_t text RELEASED_BY(bytes_release) = {0};

    output_read(&text, MAIL_SIZE_LIMIT);
    if (text.count == 0)
        return false;

    const unsigned char *newline = memrchr(text.at, '\n', text.count);
    lab_outgoing_t message = {MAIL_TO_CLIENTS,
                              {text.at, newline ? (size_t)(newline + 1 - text.at) : text.count}};

    if (lab_link_send(watch.jm, watch.job, (lab_label_t){LAB_OUTPUT, watch.order}, &message, 1) !=
        JM_OK)
        return false;
    watch.sent += (off_t)message.data.size;
    fallocate(watch.output, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, watch.sent);
    return text.count == MAIL_SIZE_LIMIT;
}

static void order_watch(void)
{
    do {
        inbox_fill();
        if (watch.may_interrupt && inbox_stopped() >= watch.order) {
            watch.may_interrupt = false;
            watch.has_interrupted = true;
            kill(getpid(), SIGINT);
        }
    } while (output_send());
}

static void *watch_run(void *unused)
{
    pthread_mutex_lock(&lock);
    while (watch.has_thread) {
        struct timespec until;

        clock_gettime(CLOCK_MONOTONIC, &until);
        until.tv_nsec += TICK_NANOSECONDS;
        until.tv_sec += until.tv_nsec / 1000000000L;
        until.tv_nsec %= 1000000000L;
        pthread_cond_clockwait(&closing, &lock, CLOCK_MONOTONIC, &until);
        if (watch.has_thread && watch.order)
            order_watch();
    }
    pthread_mutex_unlock(&lock);
    return unused;
}

/* Signals are for Octave's thread. */
static void thread_start(void)
{
    sigset_t all, before;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    watch.has_thread = true;

    int cause = pthread_create(&watch.thread, NULL, watch_run, NULL);

    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (cause != 0) {
        watch.has_thread = false;
        fail("failed", "cannot start a thread: %s", strerror(cause));
    }
}

void lab_watch_begin(jm_t *jm, jm_job_t job, uint32_t order)
{
    if (!watch.has_thread)
        thread_start();

    int output = memfd_create("lab output", MFD_CLOEXEC);

    if (output < 0)
        fail("failed", "cannot keep a lab's output: %s", strerror(errno));
    fcntl(output, F_SETFL, O_APPEND);
    fflush(stdout);
    pthread_mutex_lock(&lock);
    for (int i = 0; i < 2; i++) {
        watch.originals[i] = fcntl(STDOUT_FILENO + i, F_DUPFD_CLOEXEC, 0);
        dup2(output, STDOUT_FILENO + i);
    }
    watch.jm = jm;
    watch.job = job;
    watch.order = order;
    watch.may_interrupt = true;
    watch.has_interrupted = false;
    watch.output = output;
    watch.sent = 0;
    pthread_mutex_unlock(&lock);
}

bool lab_watch_settle(void)
{
    pthread_mutex_lock(&lock);
    watch.may_interrupt = false;

    bool has_interrupted = watch.has_interrupted;

    pthread_mutex_unlock(&lock);
    return has_interrupted;
}

static void output_restore(bytes_t *rest)
{
    pthread_mutex_lock(&lock);
    if (watch.order) {
        output_read(rest, SIZE_MAX);
        for (int i = 0; i < 2; i++) {
            dup2(watch.originals[i], STDOUT_FILENO + i);
            close(watch.originals[i]);
        }
        close(watch.output);
        watch.order = 0;
    }
    pthread_mutex_unlock(&lock);
}

mxArray *lab_watch_end(void)
{
    bytes_t rest RELEASED_BY(bytes_release) = {0};

    output_restore(&rest);
    return array_from_bytes((jm_bytes_t){rest.at, rest.count}, mxCHAR_CLASS);
}

void lab_watch_close(void)
{
    bytes_t rest RELEASED_BY(bytes_release) = {0};

    if (!watch.has_thread)
        return;
    output_restore(&rest);
    pthread_mutex_lock(&lock);
    watch.has_thread = false;
    pthread_cond_signal(&closing);
    pthread_mutex_unlock(&lock);
    pthread_join(watch.thread, NULL);
}
