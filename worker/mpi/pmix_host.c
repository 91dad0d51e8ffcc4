#include "worker/mpi/pmix_host.h"

#include "common/base/fs.h"
#include "worker/mpi/pmix_layout.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define LIBRARY "libpmix.so.2"
#define FENCE_KEY_BIT ((uint64_t)1 << 63) /* apart from the keys of nodes */

/* A request of libpmix's thread, which the main one passes to the hub. */
typedef struct {
    ask_t ask;
    bytes_t data;
    pmix_modex_cbfunc_t gathered;
    pmix_op_cbfunc_t done;
    void *context;
    int abort_status; /* not 0: in place of all that */
} upcall_t;

/* libpmix has one server for a process, and its upcalls take no context. */
static struct {
    const world_t *world;
    exchange_t *exchange;
    int upcalls[2]; /* a pipe of pointers */
    void *library;
} host;

#define PMIX_CALL(name, ...) ((__typeof__(name) *)dlsym(host.library, #name))(__VA_ARGS__)

static pmix_status_t upcall_post(upcall_t upcall)
{
    upcall_t *posted = mem_copy(&upcall, sizeof upcall);

    // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): the pipe takes it
    return fs_write_all(host.upcalls[1], &posted, sizeof(void *)) ? PMIX_SUCCESS : PMIX_ERROR;
}

static void on_answer(void *context, const uint8_t *data, size_t size)
{
    upcall_t *upcall = context;

    if (upcall->gathered) {
        char *copy = size ? mem_copy(data, size) : NULL;

        upcall->gathered(PMIX_SUCCESS, copy, size, upcall->context, free, copy);
    } else if (upcall->done) {
        upcall->done(PMIX_SUCCESS, upcall->context);
    }
    free(upcall->data.at);
    free(upcall);
}

int pmix_host_serve(void)
{
    upcall_t *upcall;

    if (read(host.upcalls[0], &upcall, sizeof(void *)) != sizeof(void *))
        return 0;
    if (upcall->abort_status)
        return upcall->abort_status;
    exchange_ask(host.exchange, upcall->ask, upcall->data.at, upcall->data.count, on_answer,
                 upcall);
    return 0;
}

static pmix_status_t on_connected(const pmix_proc_t *proc, void *object, pmix_op_cbfunc_t done,
                                  void *context)
{
    (void)object;
    return upcall_post(
        (upcall_t){{.kind = ASK_INITIALIZED, .key = proc->rank}, .done = done, .context = context});
}

static pmix_status_t on_finalized(const pmix_proc_t *proc, void *object, pmix_op_cbfunc_t done,
                                  void *context)
{
    (void)object;
    return upcall_post(
        (upcall_t){{.kind = ASK_FINALIZED, .key = proc->rank}, .done = done, .context = context});
}

/* It gets no answer, after which MPICH would run on. */
static pmix_status_t on_abort(const pmix_proc_t *proc, void *object, int status, const char *words,
                              pmix_proc_t *procs, size_t count, pmix_op_cbfunc_t done,
                              void *context)
{
    (void)object, (void)words, (void)procs, (void)count, (void)done, (void)context;
    dprintf(STDERR_FILENO, "jm: rank %u called MPI_Abort\n", proc->rank);
    return upcall_post((upcall_t){.abort_status = (uint8_t)status ?: 1});
}

static bool node_takes_part(const world_node_t *node, const pmix_proc_t *procs, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (procs[i].rank == PMIX_RANK_WILDCARD || procs[i].rank - node->first < node->count)
            return true;
    return false;
}

static pmix_status_t on_fence(const pmix_proc_t *procs, size_t count, const pmix_info_t *infos,
                              size_t info_count, char *data, size_t size,
                              pmix_modex_cbfunc_t gathered, void *context)
{
    upcall_t upcall = {{.kind = ASK_GATHER}, .gathered = gathered, .context = context};

    (void)infos, (void)info_count;
    for (size_t i = 0; i < count; i++) { /* the same in any order */
        uint64_t mixed = (procs[i].rank + 1ULL) * 0x9E3779B97F4A7C15U;

        upcall.ask.key += (mixed ^ mixed >> 29) * 0xD6E8FEB86659FD93U;
    }
    upcall.ask.key |= FENCE_KEY_BIT;
    for (size_t i = 0; i < host.world->nodes.count; i++)
        upcall.ask.count += node_takes_part(&host.world->nodes.at[i], procs, count);
    bytes_append(&upcall.data, data, size);
    return upcall_post(upcall);
}

static bool status_check(pmix_status_t status, const char *step, fault_t *fault)
{
    return status == PMIX_SUCCESS || status == PMIX_OPERATION_SUCCEEDED ||
           fault_set(fault, FAULT_FAILED, "libpmix failed to %s: %s", step,
                     PMIX_CALL(PMIx_Error_string, status));
}

/* An environment's own comes first, since its Open MPI was built with it. */
static bool library_load(const char *prefix, fault_t *fault)
{
    char *own = prefix ? mem_format("%s/lib/" LIBRARY, prefix) : NULL;

    host.library = own ? dlopen(own, RTLD_NOW | RTLD_GLOBAL) : NULL;
    host.library = host.library ?: dlopen(LIBRARY, RTLD_NOW | RTLD_GLOBAL);
    free(own);
    return host.library || fault_set(fault, FAULT_FAILED, "%s", dlerror());
}

static bool server_start(const char *folder, fault_t *fault)
{
    static pmix_server_module_t module = {.client_connected = on_connected,
                                          .client_finalized = on_finalized,
                                          .abort = on_abort,
                                          .fence_nb = on_fence};
    infos_t infos = {0};

    /* The other stores are files, whose layout differs between versions of libpmix. */
    setenv("PMIX_MCA_gds", "hash", true);
    INFO_ADD(&infos, PMIX_SERVER_TMPDIR, PMIX_STRING, string, (char *)folder);
    INFO_ADD(&infos, PMIX_SYSTEM_TMPDIR, PMIX_STRING, string, (char *)folder);
    INFO_ADD(&infos, PMIX_HOSTNAME, PMIX_STRING, string, world_own_node(host.world)->name);
    INFO_ADD(&infos, PMIX_SERVER_NSPACE, PMIX_STRING, string,
             mem_format("%s-servers", host.world->name));
    INFO_ADD(&infos, PMIX_SERVER_RANK, PMIX_PROC_RANK, rank, host.world->node);
    return status_check(PMIX_CALL(PMIx_server_init, &module, infos.at, infos.count), "start",
                        fault);
}

static bool job_register(pmix_proc_t *proc, const char *folder, fault_t *fault)
{
    const world_node_t *node = world_own_node(host.world);
    char *nodes = NULL, *ranks = NULL;
    infos_t infos = {0};

    if (!status_check(PMIX_CALL(PMIx_generate_regex, pmix_layout_nodes(host.world), &nodes),
                      "list the nodes", fault) ||
        !status_check(PMIX_CALL(PMIx_generate_ppn, pmix_layout_ranks(host.world), &ranks),
                      "list the ranks", fault))
        return false;
    pmix_layout_describe(host.world, folder, &infos);
    INFO_ADD(&infos, PMIX_NODE_MAP, PMIX_STRING, string, nodes);
    INFO_ADD(&infos, PMIX_PROC_MAP, PMIX_STRING, string, ranks);

    bool registered = status_check(PMIX_CALL(PMIx_server_register_nspace, proc->nspace,
                                             (int)node->count, infos.at, infos.count, NULL, NULL),
                                   "take the job", fault);

    for (proc->rank = node->first; registered && proc->rank < node->first + node->count;
         proc->rank++)
        registered = status_check(
            PMIX_CALL(PMIx_server_register_client, proc, geteuid(), getegid(), NULL, NULL, NULL),
            "take a rank", fault);
    proc->rank = node->first;
    return registered;
}

int pmix_host_start(const world_t *world, exchange_t *exchange, const char *folder,
                    const char *prefix, bytes_t *variables, fault_t *fault)
{
    pmix_proc_t proc = {0};
    char **env = NULL;

    host.world = world;
    host.exchange = exchange;
    snprintf(proc.nspace, sizeof proc.nspace, "%s", world->name);
    if (pipe2(host.upcalls, O_CLOEXEC) != 0) {
        fault_record(fault, FAULT_FAILED, "cannot make a pipe: %m");
        return -1;
    }
    if (!library_load(prefix, fault) || !server_start(folder, fault) ||
        !job_register(&proc, folder, fault) ||
        !status_check(PMIX_CALL(PMIx_server_setup_fork, &proc, &env), "prepare a rank", fault))
        return -1;
    for (; env && *env; env++)
        bytes_append(variables, *env, strlen(*env) + 1);
    return host.upcalls[0];
}
