#include "worker/mpi/pmi.h"

#include <fcntl.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define KEY_LIMIT 64
#define VALUE_LIMIT 1024
#define LINE_LIMIT 4096
#define BARRIER_KEY UINT64_MAX

static void reply(pmi_t *self, const char *format, ...) PRINTF_LIKE(2, 3);

static void reply(pmi_t *self, const char *format, ...)
{
    bytes_t line = {0};
    va_list values;

    va_start(values, format);
    bytes_vformat(&line, format, values);
    va_end(values);
    bytes_add_text(&line, "\n");
    send(self->fd, line.at, line.count, MSG_NOSIGNAL);
    free(line.at);
}

static int key_order(const void *one, const void *other)
{
    size_t lengths[] = {strcspn(one, " "), strcspn(other, " ")};

    return lengths[0] != lengths[1] ? (lengths[0] < lengths[1] ? -1 : 1)
                                    : memcmp(one, other, lengths[0]);
}

/* Takes the entry. */
static void value_keep(pmi_t *self, char *entry)
{
    char **kept = tsearch(entry, &self->values, key_order);

    if (!kept)
        abort();
    if (*kept != entry)
        free(*kept);
    *kept = entry;
}

/* Runs of nodes with the same number of ranks. Without it, a library compares host names. */
static void mapping_keep(pmi_t *self)
{
    const world_node_t *nodes = self->world->nodes.at;
    bytes_t text = {0};

    bytes_add_text(&text, "PMI_process_mapping (vector");
    for (size_t first = 0, end = 0; first < self->world->nodes.count; first = end) {
        while (end < self->world->nodes.count && nodes[end].count == nodes[first].count)
            end++;
        bytes_format(&text, ",(%zu,%zu,%u)", first, end - first, nodes[first].count);
    }
    bytes_format(&text, ")");
    if (text.count < VALUE_LIMIT - KEY_LIMIT)
        value_keep(self, mem_string((char *)text.at));
    free(text.at);
}

bool pmi_open(pmi_t *self, const world_t *world, exchange_t *exchange, variables_t *env)
{
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0 || fcntl(ends[0], F_SETFD, FD_CLOEXEC) != 0)
        return false;
    *self = (pmi_t){.world = world, .exchange = exchange, .fd = ends[0], .program_fd = ends[1]};
    mapping_keep(self);
    variables_put(env, true, "PMI_FD=%d", self->program_fd);
    variables_put(env, true, "PMI_RANK=%u", world->rank);
    variables_put(env, true, "PMI_SIZE=%u", world->size);
    variables_put(env, true, "MPI_LOCALRANKID=%u", world->rank - world_own_node(world)->first);
    variables_put(env, true, "MPI_LOCALNRANKS=%u", world_own_node(world)->count);
    return true;
}

/* What follows " NAME=", up to the end of the line. */
static const char *field_find(const char *line, const char *start)
{
    const char *found = strstr(line, start);

    return found ? found + strlen(start) : "";
}

static void on_put(pmi_t *self, const char *line)
{
    const char *key = field_find(line, " key=");
    char *entry = mem_format("%.*s %s", (int)strcspn(key, " "), key, field_find(line, " value="));

    bytes_append(&self->news, entry, strlen(entry) + 1);
    value_keep(self, entry);
    reply(self, "cmd=put_result rc=0 msg=success");
}

static void on_get(pmi_t *self, const char *line)
{
    char **entry = tfind(field_find(line, " key="), &self->values, key_order);

    if (entry)
        reply(self, "cmd=get_result rc=0 msg=success value=%s", field_find(*entry, " "));
    else
        reply(self, "cmd=get_result rc=-1 msg=key_not_found value=unknown");
}

static void on_barrier_passed(void *context, const uint8_t *data, size_t size)
{
    for (const uint8_t *end; size > 0 && (end = memchr(data, '\0', size)); data = end + 1) {
        value_keep(context, mem_string((const char *)data));
        size -= (size_t)(end + 1 - data);
    }
    reply(context, "cmd=barrier_out rc=0");
}

static void on_barrier(pmi_t *self)
{
    exchange_ask(self->exchange,
                 (ask_t){.kind = ASK_GATHER, .key = BARRIER_KEY, .count = self->world->size},
                 self->news.at, self->news.count, on_barrier_passed, self);
    self->news.count = 0;
}

static void on_initialized(void *context, const uint8_t *data, size_t size)
{
    (void)data, (void)size;
    reply(context, "cmd=response_to_init pmi_version=1 pmi_subversion=1 rc=0");
}

static void on_finalized(void *context, const uint8_t *data, size_t size)
{
    (void)data, (void)size;
    reply(context, "cmd=finalize_ack rc=0");
}

static void hub_tell(pmi_t *self, ask_kind_t kind, answer_handler_t *handler)
{
    exchange_ask(self->exchange, (ask_t){.kind = kind, .key = self->world->rank}, NULL, 0, handler,
                 self);
}

static bool is_command(const char *line, const char *start)
{
    return strcspn(line, " ") == strlen(start) && strncmp(line, start, strlen(start)) == 0;
}

static void on_unsupported(pmi_t *self, const char *line)
{
    if (is_command(line, "cmd=publish_name")) {
        reply(self, "cmd=publish_result rc=1 msg=not_supported");
    } else if (is_command(line, "cmd=unpublish_name")) {
        reply(self, "cmd=unpublish_result rc=1 msg=not_supported");
    } else if (is_command(line, "cmd=lookup_name")) {
        reply(self, "cmd=lookup_result rc=1 msg=not_supported");
    } else if (!self->abort_status) {
        world_say(self->world, "%s",
                  is_command(line, "mcmd=spawn")
                      ? "MPI_Comm_spawn cannot add ranks to a job"
                      : "the MPI library asks for something that PMI version 1.1 does not have");
        self->abort_status = EXIT_FAILURE;
    }
}

static void line_take(pmi_t *self, const char *line)
{
    if (is_command(line, "cmd=init") && *field_find(line, " pmi_version=") == '1')
        hub_tell(self, ASK_INITIALIZED, on_initialized);
    else if (is_command(line, "cmd=finalize"))
        hub_tell(self, ASK_FINALIZED, on_finalized);
    else if (is_command(line, "cmd=get_maxes"))
        reply(self, "cmd=maxes kvsname_max=256 keylen_max=%d vallen_max=%d", KEY_LIMIT,
              VALUE_LIMIT);
    else if (is_command(line, "cmd=get_appnum"))
        reply(self, "cmd=appnum appnum=0");
    else if (is_command(line, "cmd=get_my_kvsname"))
        reply(self, "cmd=my_kvsname kvsname=%s", self->world->name);
    else if (is_command(line, "cmd=get_universe_size"))
        reply(self, "cmd=universe_size size=%u", self->world->size);
    else if (is_command(line, "cmd=put"))
        on_put(self, line);
    else if (is_command(line, "cmd=get"))
        on_get(self, line);
    else if (is_command(line, "cmd=barrier_in"))
        on_barrier(self);
    else if (is_command(line, "cmd=abort"))
        self->abort_status = (uint8_t)strtol(field_find(line, " exitcode="), NULL, 10) ?: 1;
    else
        on_unsupported(self, line);
}

void pmi_serve(pmi_t *self)
{
    bytes_t *input = &self->input;

    VECTOR_RESERVE(*input, LINE_LIMIT);

    ssize_t size = read(self->fd, input->at + input->count, LINE_LIMIT);

    if (size <= 0 || input->count > LINE_LIMIT) {
        close(self->fd);
        self->fd = -1;
        return;
    }
    input->count += (size_t)size;
    for (uint8_t *end; (end = memchr(input->at, '\n', input->count));) {
        *end++ = '\0';
        line_take(self, (char *)input->at);
        input->count -= (size_t)(end - input->at);
        memmove(input->at, end, input->count);
    }
}
