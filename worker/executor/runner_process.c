/* Starting a runner's process, and which jobs one may serve. */
#include "common/base/clock.h"
#include "worker/executor/runner_state.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#define RESULTS_PIPE_SIZE (256 * KIB)

/* So that a runner that was rebuilt, or a script that was edited, is started anew. */
static void key_add_file(digester_t *key, const Pb__JobSpec *spec, const char *argument)
{
    char *path =
        argument[0] == '/' ? mem_string(argument) : mem_format("%s/%s", spec->directory, argument);
    struct stat status;

    if ((argument[0] == '/' || !spec->shipped) && stat(path, &status) == 0 &&
        S_ISREG(status.st_mode)) {
        digester_add(key, &status.st_ino, sizeof status.st_ino);
        digester_add(key, &status.st_ctim, sizeof status.st_ctim);
    }
    free(path);
}

digest_t runner_key(const worker_job_t *job)
{
    Pb__Assign lasting = PB__ASSIGN__INIT;
    Pb__JobSpec spec = *job->spec;
    digester_t *key = digester_new();
    bytes_t encoded = {0};

    /* All of the spec counts but what is given to a runner job by job. */
    spec.job_data = NULL;
    spec.origin = NULL;
    spec.seed = spec.timeout = spec.grace = spec.attached_at = 0;
    spec.restart_worker = false;
    lasting.spec = &spec;
    lasting.owner = (Pb__Owner *)job->owner;
    lasting.needs = (Pb__Needs *)job->needs;
    lasting.upstream = job->assign->upstream;
    lasting.n_upstream = job->assign->n_upstream;
    lasting.upstream_tasks = job->assign->upstream_tasks;
    lasting.n_upstream_tasks = job->assign->n_upstream_tasks;
    lasting.upstream_versions = job->assign->upstream_versions;
    lasting.n_upstream_versions = job->assign->n_upstream_versions;
    lasting.upstream_each = job->assign->upstream_each;
    lasting.n_upstream_each = spec.shipped ? job->assign->n_upstream_each : 0;
    wire_encode(&lasting, &encoded);
    digester_add(key, &job->database, sizeof job->database);
    digester_add(key, encoded.at, encoded.count);
    free(encoded.at);
    for (size_t i = 0; i < spec.n_argv; i++)
        key_add_file(key, &spec, spec.argv[i]);
    return digester_finish(&key);
}

void runner_process_close(runner_t *self)
{
    loop_t *loop = self->slot->executor->loop;

    runner_fetch_end(self);
    loop_watch(loop, &self->orders_watch, -1, 0);
    loop_watch(loop, &self->results_watch, -1, 0);
    frames_close(&self->orders);
    frames_close(&self->results);
    frames_close(&self->value_files);
    for (size_t i = 0; i < COUNT_OF(self->outputs); i++) {
        loop_watch(loop, &self->outputs[i].watch, -1, 0);
        if (self->outputs[i].fd >= 0)
            close(self->outputs[i].fd);
        self->outputs[i].fd = -1;
    }
    self->state = PROCESS_NONE;
    self->job = 0;
    self->outdated = self->results_ended = false;
}

/* `theirs` become the runner's descriptors 1 to 4. */
static bool descriptors_open(runner_t *self, int theirs[FRAMES_FDS_LIMIT], fault_t *fault)
{
    int *ours[] = {&self->outputs[0].fd, &self->outputs[1].fd, &self->orders.fd, &self->results.fd};

    for (size_t i = 0; i < FRAMES_FDS_LIMIT; i++) {
        int ends[2];
        int made = i + 1 == RUNNER_ORDERS_FD
                       ? socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends)
                       : pipe2(ends, O_CLOEXEC);
        if (made != 0) {
            exec_slot_fault(fault, "start a runner");
            while (i-- > 0)
                close(theirs[i]);
            runner_process_close(self);
            return false;
        }
        fcntl(ends[0], F_SETFL, O_NONBLOCK);
        *ours[i] = ends[0];
        theirs[i] = ends[1];
    }
    fcntl(self->results.fd, F_SETPIPE_SZ, (int)RESULTS_PIPE_SIZE);
    return true;
}

bool runner_process_start(runner_t *self, const worker_batch_t *batch, fault_t *fault)
{
    executor_t *executor = self->slot->executor;
    int theirs[FRAMES_FDS_LIMIT];

    if (!guardian_link_open(self->slot, fault) || !descriptors_open(self, theirs, fault))
        return false;
    for (size_t i = 0; i < COUNT_OF(self->outputs); i++)
        loop_watch(executor->loop, &self->outputs[i].watch, self->outputs[i].fd, EPOLLIN);
    runner_value_files_offer(self);
    self->state = PROCESS_STARTING;
    self->key = runner_key(batch->job);
    self->in_group = batch->terms.together;
    self->keyed_job = batch->job->serial;
    self->since = clock_steady();
    self->exec_id = ++executor->last_exec_id;
    guardian_link_put_run(self->slot, batch, self->exec_id, theirs);
    guardian_link_flush(self->slot);
    return true;
}
