#include "worker/guardian/member.h"

#include "common/base/fs.h"
#include "common/base/text.h"
#include "common/config/keys.h"
#include "worker/guardian/words.h"
#include "worker/mpi/rank.h"

#include <ifaddrs.h>
#include <inttypes.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LOOPBACK "127.0.0.1"
#define HOST_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-"
#define CARDS_VARIABLE "CUDA_VISIBLE_DEVICES="

static bool host_format(const struct sockaddr *address, char text[NI_MAXHOST])
{
    return address && getnameinfo(address, sizeof(struct sockaddr_storage), text, NI_MAXHOST, NULL,
                                  0, NI_NUMERICHOST) == 0;
}

/* Connecting a datagram socket sends nothing, and shows which address the kernel would use. */
static bool own_address_find(member_t *self, const char *other)
{
    struct addrinfo hints = {.ai_socktype = SOCK_DGRAM, .ai_flags = AI_NUMERICHOST}, *found;
    struct sockaddr_storage own;

    if (getaddrinfo(other, "9", &hints, &found) != 0)
        return false;

    int fd = socket(found->ai_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    bool known = fd >= 0 && connect(fd, found->ai_addr, found->ai_addrlen) == 0 &&
                 getsockname(fd, (struct sockaddr *)&own, &(socklen_t){sizeof own}) == 0 &&
                 host_format((struct sockaddr *)&own, self->own_address);

    fs_close_quietly(fd);
    freeaddrinfo(found);
    return known;
}

static bool interface_find(member_t *self)
{
    struct ifaddrs *all;
    char address[NI_MAXHOST];

    if (getifaddrs(&all) != 0)
        return false;
    for (const struct ifaddrs *one = all; one; one = one->ifa_next)
        if (host_format(one->ifa_addr, address) && strcmp(address, self->own_address) == 0)
            snprintf(self->interface, sizeof self->interface, "%s", one->ifa_name);
    freeifaddrs(all);
    return *self->interface;
}

/* The address that the others are told, if it is this machine's. Else the route to another member
 * tells, and never the host's name, which often resolves to loopback. */
static void route_find(member_t *self)
{
    const char *other = self->roster->manager_host;

    snprintf(self->own_address, sizeof self->own_address, "%s", self->entry->address);
    if (self->machines > 1 && interface_find(self))
        return;
    for (size_t i = self->roster->n_entries; i-- > 0;)
        if (self->roster->entries[i]->machine != self->entry->machine &&
            *self->roster->entries[i]->address)
            other = self->roster->entries[i]->address;
    if (self->machines == 1 || !own_address_find(self, other))
        snprintf(self->own_address, sizeof self->own_address, LOOPBACK);
    interface_find(self);
}

bool member_find(member_t *self, const Pb__Roster *roster, uint32_t task)
{
    uint32_t rank = task - 1;

    if (!roster || task == 0)
        return false;
    *self = (member_t){.roster = roster, .rank = rank};
    for (size_t i = 0; i < roster->n_entries; self->size += roster->entries[i++]->count) {
        if (rank >= self->size && rank - self->size < roster->entries[i]->count)
            self->entry = roster->entries[i];
        self->machines = MAX(self->machines, roster->entries[i]->machine + 1);
    }
    if (!self->entry || self->size > TOGETHER_LIMIT || roster->secret.len != KEY_SIZE)
        return false;
    for (uint32_t i = 0, first = 0; i < roster->n_entries; first += roster->entries[i++]->count) {
        if (roster->entries[i]->machine != self->entry->machine)
            continue;
        self->local_size += roster->entries[i]->count;
        self->local_rank += rank > first ? MIN(rank - first, roster->entries[i]->count) : 0;
    }
    route_find(self);
    return true;
}

static const char *address_of(const member_t *self, const Pb__RosterEntry *entry)
{
    if (entry->machine == self->entry->machine)
        return self->own_address;
    return *entry->address ? entry->address : self->roster->manager_host;
}

static char *endpoint_of_first(const member_t *self, arena_t *arena, uint32_t port)
{
    const char *address = address_of(self, self->roster->entries[0]);

    return arena_format(arena, strchr(address, ':') ? "[%s]:%u" : "%s:%u", address, port);
}

#define TEXT_ADD(words, ...) VECTOR_PUSH(words, arena_format(arena, __VA_ARGS__))

/* Those that the job cannot set. */
static char **own_env_make(const member_t *self, arena_t *arena, char *const *own_env)
{
    words_t env = {0};
    bytes_t addresses = {0};

    words_add(&env, (const char *const *)own_env);
    TEXT_ADD(env, "JM_RANK=%u", self->rank);
    TEXT_ADD(env, "JM_SIZE=%u", self->size);
    TEXT_ADD(env, "JM_PORT=%u", self->roster->port);
    for (size_t i = 0; i < self->roster->n_entries; i++)
        for (uint32_t left = self->roster->entries[i]->count; left > 0; left--)
            bytes_format(&addresses, "%s%s", addresses.count ? " " : "JM_ADDRESSES=",
                         address_of(self, self->roster->entries[i]));
    if (addresses.count <= ARGUMENT_LIMIT)
        TEXT_ADD(env, "%s", (char *)addresses.at);
    free(addresses.at);
    return words_finish(&env, arena);
}

static uint32_t cards_count(char *const *own_env)
{
    uint32_t count = 0;

    for (; *own_env; own_env++)
        if (strncmp(*own_env, CARDS_VARIABLE, strlen(CARDS_VARIABLE)) == 0)
            for (const char *at = *own_env + strlen(CARDS_VARIABLE); *at; at++)
                count += count == 0 || *at == ',';
    return count;
}

/* Scripts choose their card by LOCAL_RANK, and a member sees only its own, from 0. */
static void torch_variables_add(const member_t *self, arena_t *arena, words_t *env, uint32_t cards)
{
    TEXT_ADD(*env, "RANK=%u", self->rank);
    TEXT_ADD(*env, "WORLD_SIZE=%u", self->size);
    TEXT_ADD(*env, "LOCAL_RANK=%u", cards ? 0 : self->local_rank);
    TEXT_ADD(*env, "LOCAL_WORLD_SIZE=%u", cards ? 1 : self->local_size);
    TEXT_ADD(*env, "GROUP_RANK=%u", cards ? self->rank : self->entry->machine);
    TEXT_ADD(*env, "GROUP_WORLD_SIZE=%u", cards ? self->size : self->machines);
    TEXT_ADD(*env, "MASTER_ADDR=%s", address_of(self, self->roster->entries[0]));
    TEXT_ADD(*env, "MASTER_PORT=%u", self->roster->port);
}

/* To torchrun each member is a node. */
static void torchrun_variables_add(const member_t *self, arena_t *arena, words_t *env,
                                   uint32_t cards, uint64_t job)
{
    TEXT_ADD(*env, "PET_NNODES=%u", self->size);
    TEXT_ADD(*env, "PET_NODE_RANK=%u", self->rank);
    TEXT_ADD(*env, "PET_NPROC_PER_NODE=%u", MAX(cards, 1));
    TEXT_ADD(*env, "PET_MASTER_ADDR=%s", address_of(self, self->roster->entries[0]));
    TEXT_ADD(*env, "PET_MASTER_PORT=%u", self->roster->port);
    TEXT_ADD(*env, "PET_LOCAL_ADDR=%s", self->own_address);
    TEXT_ADD(*env, "PET_RDZV_ENDPOINT=%s", endpoint_of_first(self, arena, self->roster->port));
    TEXT_ADD(*env, "PET_RDZV_ID=jm-%" PRIu64, job);
    TEXT_ADD(*env, "PET_RDZV_CONF=is_host=%d", self->rank == 0);
}

static void interface_variables_add(const member_t *self, arena_t *arena, words_t *env)
{
    TEXT_ADD(*env, "GLOO_SOCKET_IFNAME=%s", self->interface);
    TEXT_ADD(*env, "TP_SOCKET_IFNAME=%s", self->interface);
    TEXT_ADD(*env, "NCCL_SOCKET_IFNAME==%s", self->interface);
    TEXT_ADD(*env, "OMPI_MCA_btl_tcp_if_include=%s", self->interface);
    TEXT_ADD(*env, "FI_TCP_IFACE=%s", self->interface);
    TEXT_ADD(*env, "FI_SOCKETS_IFACE=%s", self->interface);
    TEXT_ADD(*env, "MPIR_CVAR_CH3_INTERFACE_HOSTNAME=%s", self->own_address);
}

static char **base_env_make(const member_t *self, arena_t *arena, char *const *base_env,
                            char *const *own_env, uint64_t job)
{
    words_t env = {0};

    words_add(&env, (const char *const *)base_env);
    torch_variables_add(self, arena, &env, cards_count(own_env));
    torchrun_variables_add(self, arena, &env, cards_count(own_env), job);
    if (*self->interface)
        interface_variables_add(self, arena, &env);
    return words_finish(&env, arena);
}

void member_add_variables(const member_t *self, arena_t *arena, task_request_t *request)
{
    request->base_env =
        base_env_make(self, arena, request->base_env, request->own_env, request->job);
    request->own_env = own_env_make(self, arena, request->own_env);
}

static char *nodes_describe(const Pb__Roster *roster, arena_t *arena)
{
    bytes_t text = {0};

    for (size_t i = 0; i < roster->n_entries; i++) {
        const char *host = roster->entries[i]->host;
        int length = (int)MIN(strspn(host, HOST_LETTERS), RANK_HOST_LIMIT);

        bytes_format(&text, "%s%u*%.*s", i ? "," : "", roster->entries[i]->count, length ?: 4,
                     length ? host : "node");
    }

    char *kept = arena_string(arena, (char *)text.at);

    free(text.at);
    return kept;
}

void member_wrap_mpi(member_t *self, arena_t *arena, task_launch_t *launch)
{
    const char *libraries = getenv("LD_LIBRARY_PATH");
    words_t words = {0}, env = {0};
    char secret[KEY_TEXT_SIZE];
    uint64_t mark;

    words_add(&words, WORDS("/proc/self/exe", RANK_FLAG));
    TEXT_ADD(words, "%u", self->rank);
    VECTOR_PUSH(words, endpoint_of_first(self, arena, self->roster->port + 1));
    VECTOR_PUSH(words, nodes_describe(self->roster, arena));
    words_add(&words, (const char *const *)launch->argv);
    key_format((const curve_key_t *)self->roster->secret.data, secret);
    TEXT_ADD(env, RANK_SECRET_VARIABLE "=%s", secret);
    randombytes_buf(&mark, sizeof mark);
    self->mpi_folder = arena_format(arena, "/dev/shm/jm-%016" PRIx64, mark);
    TEXT_ADD(env, RANK_FOLDER_VARIABLE "=%s", self->mpi_folder);
    if (libraries)
        TEXT_ADD(env, "LD_LIBRARY_PATH=%s", libraries);
    for (char **entry = launch->env; *entry; entry++)
        TEXT_ADD(env, RANK_VARIABLE_PREFIX "%s", *entry);
    launch->argv = words_finish(&words, arena);
    launch->env = words_finish(&env, arena);
}

/* As the account, whose other tasks could swap a folder for a link at any time. */
void member_finish(const member_t *self, const account_t *account)
{
    fault_t ignored;

    if (self->mpi_folder && account_enter(account, &ignored)) {
        fs_remove_tree(self->mpi_folder);
        account_leave(account);
    }
}
