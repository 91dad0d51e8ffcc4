#include "worker/mpi/rank.h"

#include "common/base/clock.h"
#include "common/task/task_launch.h"
#include "worker/host/signals.h"
#include "worker/mpi/hub.h"
#include "worker/mpi/pmi.h"
#include "worker/mpi/pmix_host.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>
#include <zmq.h>

#define PATIENCE (30 * SECOND) /* before it says whom it waits for */
#define PMIX_FAULT_VARIABLE "JM_PMIX_FAULT"

enum {
    WATCH_SIGNALS,
    WATCH_HUB,
    WATCH_EXCHANGE,
    WATCH_PMI,
    WATCH_PMIX,
    WATCH_COUNT
};

typedef struct {
    world_t world;
    char **argv;
    variables_t env;
    void *zmq;
    hub_t *hub; /* NULL but for rank 0 */
    exchange_t *exchange;
    pmi_t pmi;
    int signals, pmix;
    struct rlimit open_files;
    pid_t program; /* 0 before its start, and after its end */
    bool is_stopped;
} rank_t;

static _Noreturn void rank_end(rank_t *self, int status)
{
    if (self->hub && status == 0) { /* so that its last answers leave */
        zmq_close(exchange_socket(self->exchange));
        zmq_close(hub_socket(self->hub));
        zmq_ctx_term(self->zmq);
    }
    if (WIFSIGNALED(status)) {
        sigset_t fatal;

        setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        sigemptyset(&fatal);
        sigaddset(&fatal, WTERMSIG(status));
        signal(WTERMSIG(status), SIG_DFL);
        raise(WTERMSIG(status));
        sigprocmask(SIG_UNBLOCK, &fatal, NULL);
    }
    _exit(WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_FAILURE);
}

static _Noreturn void rank_fail(rank_t *self, const char *what)
{
    world_say(&self->world, "cannot %s: %s", what, zmq_strerror(errno));
    rank_end(self, W_EXITCODE(EXIT_FAILURE, 0));
}

static _Noreturn void program_exec(rank_t *self)
{
    task_launch_t launch = {.argv = self->argv, .env = self->env.at};
    arena_t arena = {0};

    signals_unblock();
    setrlimit(RLIMIT_NOFILE, &self->open_files);

    int error = task_launch_exec(&launch);

    world_say(&self->world, "%s", task_launch_failure_text(&arena, &launch, error));
    _exit((int)task_launch_failure_code(error));
}

/* Open MPI 4 takes itself for a lone process under any launcher that it does not know by name. */
static void open_mpi_variables_put(rank_t *self)
{
    const world_t *world = &self->world;
    variables_t *env = &self->env;

    variables_put(env, true, "PMIX_RANK=%u", world->rank);
    variables_put(env, false, "OMPI_MCA_schizo=^orte");
    variables_put(env, true, "OMPI_COMM_WORLD_RANK=%u", world->rank);
    variables_put(env, true, "OMPI_COMM_WORLD_SIZE=%u", world->size);
    variables_put(env, true, "OMPI_COMM_WORLD_LOCAL_RANK=%u",
                  world->rank - world_own_node(world)->first);
    variables_put(env, true, "OMPI_COMM_WORLD_LOCAL_SIZE=%u", world_own_node(world)->count);
}

static void program_start(void *context, const uint8_t *variables, size_t size)
{
    rank_t *self = context;

    for (size_t at = 0; at < size; at += strnlen((const char *)variables + at, size - at) + 1)
        variables_put(&self->env, strncmp((const char *)variables + at, "OMPI_", 5) != 0, "%.*s",
                      (int)(size - at), variables + at);
    open_mpi_variables_put(self);
    VECTOR_PUSH(self->env, NULL);
    self->env.count--;
    self->program = fork();
    if (self->program == 0)
        program_exec(self);
    if (self->program < 0)
        rank_fail(self, "start the program");
    close(self->pmi.program_fd);
}

/* The members on one worker have /dev/shm in common, and no other folder. */
static void node_prepare(rank_t *self, bytes_t *variables)
{
    const char *folder = getenv(RANK_FOLDER_VARIABLE);
    fault_t fault;

    if (!folder || mkdir(folder, S_IRWXU) != 0)
        rank_fail(self, "make a folder in /dev/shm");
    self->pmix = pmix_host_start(&self->world, self->exchange, folder,
                                 variables_get(&self->env, "CONDA_PREFIX"), variables, &fault);
    if (self->pmix < 0)
        bytes_format(variables, PMIX_FAULT_VARIABLE "=%s%c", fault.text, '\0');
    bytes_format(variables, "OMPI_MCA_btl_vader_backing_directory=%s%c", folder, '\0');
}

static void on_all_ended(void *context, const uint8_t *words, size_t size)
{
    rank_t *self = context;

    if (size > 0)
        world_say(&self->world, "%.*s", (int)size, words);
    rank_end(self, W_EXITCODE(size > 0, 0));
}

/* After a success it stays, since other ranks may still need its hub or its PMIx server. */
static void on_program_ended(rank_t *self, int status)
{
    const char *fault = variables_get(&self->env, PMIX_FAULT_VARIABLE);
    char *words = fault ? mem_format("the program did not join the other ranks. Open MPI needs "
                                     "libpmix on the worker for that (%s)",
                                     fault)
                        : "";

    self->program = 0;
    if (status != 0 || self->is_stopped)
        rank_end(self, status);
    exchange_ask(self->exchange, (ask_t){.kind = ASK_ENDED, .key = self->world.rank}, words,
                 strlen(words), on_all_ended, self);
}

/* The guardian signals every process of the task, so none is passed on. */
static void on_signal(rank_t *self)
{
    struct signalfd_siginfo info;
    int status;

    if (read(self->signals, &info, sizeof info) != sizeof info)
        return;
    self->is_stopped |= info.ssi_signo == SIGTERM;
    if (self->is_stopped && !self->program)
        rank_end(self, W_EXITCODE(0, SIGTERM));
    if (self->program && waitpid(self->program, &status, WNOHANG) > 0)
        on_program_ended(self, status);
}

static void events_await(rank_t *self, long milliseconds)
{
    zmq_pollitem_t watched[WATCH_COUNT] = {
        [WATCH_SIGNALS] = {.fd = self->signals},
        [WATCH_HUB] = {.socket = self->hub ? hub_socket(self->hub) : NULL, .fd = -1},
        [WATCH_EXCHANGE] = {.socket = exchange_socket(self->exchange)},
        [WATCH_PMI] = {.fd = self->pmi.fd},
        [WATCH_PMIX] = {.fd = self->pmix},
    };

    for (size_t i = 0; i < WATCH_COUNT; i++)
        watched[i].events = ZMQ_POLLIN;
    if (zmq_poll(watched, WATCH_COUNT, milliseconds) <= 0)
        return;
    if (watched[WATCH_PMI].revents)
        pmi_serve(&self->pmi);
    if (self->pmi.abort_status)
        rank_end(self, W_EXITCODE(self->pmi.abort_status, 0));
    if (watched[WATCH_SIGNALS].revents)
        on_signal(self);

    int abort_status = watched[WATCH_PMIX].revents ? pmix_host_serve() : 0;

    if (abort_status)
        rank_end(self, W_EXITCODE(abort_status, 0));
    if (watched[WATCH_HUB].revents)
        hub_serve(self->hub);
    if (watched[WATCH_EXCHANGE].revents)
        exchange_serve(self->exchange);
}

static void rank_open(rank_t *self)
{
    size_t prefix = strlen(RANK_VARIABLE_PREFIX);

    for (char **entry = environ; *entry; entry++)
        if (strncmp(*entry, RANK_VARIABLE_PREFIX, prefix) == 0)
            VECTOR_PUSH(self->env, *entry + prefix);
    getrlimit(RLIMIT_NOFILE, &self->open_files); /* the hub has a connection for each rank */
    setrlimit(RLIMIT_NOFILE,
              &(struct rlimit){self->open_files.rlim_max, self->open_files.rlim_max});
    if ((self->signals = signals_open()) < 0 || !(self->zmq = zmq_ctx_new()))
        rank_fail(self, "start");
    if (self->world.rank == 0 && !(self->hub = hub_new(self->zmq, &self->world)))
        rank_fail(self, mem_format("listen on %s", self->world.hub));
    if (!(self->exchange = exchange_new(self->zmq, &self->world)) ||
        !pmi_open(&self->pmi, &self->world, self->exchange, &self->env))
        rank_fail(self, mem_format("connect to %s", self->world.hub));
}

void rank_main(int count, char **arguments)
{
    static rank_t self = {.pmix = -1};
    bytes_t variables = {0};

    if (count < 4 || sodium_init() < 0 ||
        !world_parse(&self.world, arguments, getenv(RANK_SECRET_VARIABLE))) {
        dprintf(STDERR_FILENO, "workerd: " RANK_FLAG " is for the worker's own use\n");
        _exit(FAULT_INPUT);
    }
    prctl(PR_SET_NAME, "jm-mpi");
    self.argv = arguments + 3;
    rank_open(&self);

    const world_node_t *node = world_own_node(&self.world);

    if (self.world.rank == node->first)
        node_prepare(&self, &variables);
    exchange_ask(self.exchange,
                 (ask_t){.kind = ASK_GATHER, .key = self.world.node, .count = node->count},
                 variables.at, variables.count, program_start, &self);
    for (int64_t until = clock_steady() + PATIENCE;
         !exchange_was_answered(self.exchange) && clock_steady() < until;)
        events_await(&self, SECOND / MILLISECOND);
    if (!exchange_was_answered(self.exchange))
        world_say(&self.world,
                  "still waiting at %s for other ranks: they are getting their files, or a "
                  "firewall is in the way",
                  self.world.hub);
    for (;;)
        events_await(&self, -1);
}
