#include "client/octave/native/lab_watch.h"

#include "client/octave/native/lab_inbox.h"
#include "common/base/deferred.h"
#include "common/base/limits.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static struct {
    deferred_t thread; /* its lock is over all of this */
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
    lab_outgoing_t message = {JM_TO_CLIENT,
                              {text.at, newline ? (size_t)(newline + 1 - text.at) : text.count}};

    if (lab_link_send((lab_writer_t){watch.jm, .job = watch.job},
                      (lab_label_t){LAB_OUTPUT, watch.order}, &message, 1) != JM_OK)
        return false;
    watch.sent += (off_t)message.data.size;
    fallocate(watch.output, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, watch.sent);
    return text.count == MAIL_SIZE_LIMIT;
}

static bool order_watch(void *context)
{
    (void)context;
    if (!watch.order)
        return false;
    do {
        inbox_fill();
        if (watch.may_interrupt && inbox_stopped() >= watch.order) {
            watch.may_interrupt = false;
            watch.has_interrupted = true;
            kill(getpid(), SIGINT);
        }
    } while (output_send());
    return true;
}

static void thread_start(void)
{
    watch.thread = (deferred_t){.work = order_watch, .delay = 200 * MILLISECOND};

    int cause = deferred_start(&watch.thread);

    if (cause != 0)
        fail("failed", "cannot start a thread: %s", strerror(cause));
}

void lab_watch_begin(jm_t *jm, jm_job_t job, uint32_t order)
{
    if (!watch.thread.started)
        thread_start();

    int output = memfd_create("lab output", MFD_CLOEXEC);

    if (output < 0)
        fail("failed", "cannot keep a lab's output: %s", strerror(errno));
    fcntl(output, F_SETFL, O_APPEND);
    fflush(stdout);
    pthread_mutex_lock(&watch.thread.lock);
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
    deferred_request(&watch.thread);
    pthread_mutex_unlock(&watch.thread.lock);
}

bool lab_watch_settle(void)
{
    pthread_mutex_lock(&watch.thread.lock);
    watch.may_interrupt = false;

    bool has_interrupted = watch.has_interrupted;

    pthread_mutex_unlock(&watch.thread.lock);
    return has_interrupted;
}

static void output_restore(bytes_t *rest)
{
    pthread_mutex_lock(&watch.thread.lock);
    if (watch.order) {
        output_read(rest, SIZE_MAX);
        for (int i = 0; i < 2; i++) {
            dup2(watch.originals[i], STDOUT_FILENO + i);
            close(watch.originals[i]);
        }
        close(watch.output);
        watch.order = 0;
    }
    pthread_mutex_unlock(&watch.thread.lock);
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

    if (watch.thread.started)
        output_restore(&rest);
    deferred_stop(&watch.thread);
}
