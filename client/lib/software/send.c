#include "client/lib/software/send.h"

#include "client/lib/software/changes.h"
#include "client/lib/software/libraries.h"
#include "client/lib/software/walk.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/files/directory_id.h"
#include "common/files/file_view.h"

#include <stdlib.h>
#include <string.h>

#define FOLDERS_NAMED 3

typedef struct {
    software_t *software;
    const software_order_t *order;
    Pb__Software *message;
    software_pieces_t *walked; /* for each folder, and then for the libraries */
    software_sender_t sender;
} sending_t;

/* Whether it has workers for this user, and each sees the very files that this process does. */
static bool workers_are_here(const Pb__Cluster *cluster, uint64_t view)
{
    size_t count = 0;

    for (size_t i = 0; i < cluster->n_workers; i++) {
        const Pb__WorkerInfo *worker = cluster->workers[i];

        if (*worker->user && strcmp(worker->user, cluster->user) != 0)
            continue;
        if (!*worker->user || !worker->node || worker->node->file_view != view)
            return false;
        count++;
    }
    return view && count > 0 && !cluster->more;
}

static bool need_find(const sending_t *self, bool *needed)
{
    call_t call = {0};

    *needed = true;
    if (self->order->insists || self->order->dry_run)
        return true;
    CALL_BEGIN(&call, LIST_WORKERS);

    const Pb__Cluster *cluster = CALL_RUN(self->order->jm, &call, CLUSTER);
    bool answered = cluster;

    *needed = !answered || !workers_are_here(cluster, self->message->file_view);
    call_clear(&call);
    return answered;
}

static int folder_compare(const void *one, const void *other)
{
    return strcmp(((const software_folder_t *)one)->real, ((const software_folder_t *)other)->real);
}

static Pb__SoftwareFolder *folder_describe(const software_t *software,
                                           const software_folder_t *folder)
{
    Pb__SoftwareFolder *message = WIRE_NEW(software->arena, software_folder);
    const char *paths[] = {folder->real, folder->path};

    message->paths = arena_copy(software->arena, paths, sizeof paths);
    message->n_paths = strcmp(folder->real, folder->path) == 0 ? 1 : 2;
    message->id = directory_id_read(software->arena, folder->real, error_fault());
    if (folder->kind == SOFTWARE_STANDARD_LIBRARY)
        message->interpreter = software_stamp(software, software->python_real);
    return message->id ? message : NULL;
}

static bool folders_describe(const sending_t *self)
{
    software_t *software = self->software;
    Pb__Software *message = self->message;

    VECTOR_RESERVE(software->folders, 0);
    qsort(software->folders.at, software->folders.count, sizeof(software_folder_t), folder_compare);
    message->folders = arena_alloc(software->arena, software->folders.count * sizeof(void *));
    for (size_t i = 0; i < software->folders.count; i++)
        if (!(message->folders[message->n_folders++] =
                  folder_describe(software, &software->folders.at[i])))
            return false;
    return true;
}

static char **texts_keep(arena_t *arena, char **texts, size_t count)
{
    return count ? arena_copy(arena, texts, count * sizeof *texts) : NULL;
}

static void python_describe(const software_t *software, Pb__Software *message)
{
    if (!software->python)
        return;
    message->python = (char *)software->python;
    message->python_name = basename(software->python_real);
    message->n_sites = software->sites.count;
    message->sites = texts_keep(software->arena, software->sites.at, message->n_sites);
    message->n_packages = software->packages.count;
    message->packages = texts_keep(software->arena, software->packages.at, message->n_packages);
}

static bool is_shared(const sending_t *self, size_t index)
{
    return !self->order->insists && self->order->in_place &&
           self->message->folders[index]->id->networked;
}

/* The system's standard library serves only a venv that travels. */
static bool folders_walk(const sending_t *self)
{
    const software_t *software = self->software;
    bool venv_is_shared = false;

    for (size_t i = 0; i < software->folders.count; i++)
        venv_is_shared |= software->folders.at[i].kind == SOFTWARE_VENV && is_shared(self, i);
    for (size_t i = 0; i < software->folders.count; i++) {
        const software_folder_t *folder = &software->folders.at[i];

        if (!(folder->kind == SOFTWARE_STANDARD_LIBRARY ? venv_is_shared : is_shared(self, i)) &&
            !(software_walk(software, folder, &self->walked[i]) && cluster_go_on(self->order->jm)))
            return false;
    }
    return true;
}

static bool pieces_send(sending_t *self)
{
    const software_t *software = self->software;
    size_t count = software->folders.count;
    const char *user = software->compiled ?: count ? software->folders.at[0].real : "";

    for (size_t i = 0; i < count; i++)
        if (self->walked[i].count &&
            !changes_send(&self->sender, software->arena, software->folders.at[i].real,
                          &self->walked[i], self->message->folders[i]))
            return false;
    if (!self->walked[count].count)
        return true;
    self->message->library_files = WIRE_NEW(software->arena, software_folder);
    return changes_send(&self->sender, software->arena,
                        arena_format(software->arena, "libraries of %s", user),
                        &self->walked[count], self->message->library_files);
}

static void contents_name(const sending_t *self, bytes_t *text)
{
    const software_t *software = self->software;
    size_t named = 0, libraries = self->message->n_libraries;

    for (size_t i = 0; i < software->folders.count; i++)
        if (self->walked[i].count && ++named <= FOLDERS_NAMED)
            bytes_format(text, "%s'%s'", named > 1 ? ", " : "", software->folders.at[i].path);
    if (named > FOLDERS_NAMED)
        bytes_format(text, ", %zu more folder%s", named - FOLDERS_NAMED,
                     plural(named - FOLDERS_NAMED));
    if (libraries)
        bytes_format(text, "%s%zu shared librar%s", named ? " and " : "", libraries,
                     libraries == 1 ? "y" : "ies");
}

static void contents_tell(const sending_t *self)
{
    const software_order_t *order = self->order;
    uint64_t size = 0;
    bytes_t text = {0};

    contents_name(self, &text);
    for (size_t i = 0; i <= self->software->folders.count; i++)
        for (size_t piece = 0; piece < self->walked[i].count; piece++)
            size += self->walked[i].at[piece].entry.size;
    if (text.count && order->dry_run)
        cluster_notice(order->jm, "would send %s (%s) to workers that lack them", (char *)text.at,
                       units_size(size).text);
    else if (text.count && (self->sender.sent || !order->quiet))
        cluster_notice(order->jm, "workers that lack them get %s (%s; %s sent now)",
                       (char *)text.at, units_size(size).text,
                       self->sender.sent ? units_size(self->sender.sent).text : "nothing");
    free(text.at);
}

static bool contents_send(sending_t *self)
{
    const software_order_t *order = self->order;
    size_t count = self->software->folders.count;
    bool needed = false;

    if (count && !(need_find(self, &needed) && (!needed || folders_walk(self))))
        return false;
    libraries_find(self->software, self->walked, self->message, &self->walked[count]);
    if (!count && self->message->n_libraries && !need_find(self, &needed))
        return false;
    if (!needed)
        return true;
    if (!order->dry_run) {
        self->sender =
            (software_sender_t){order->jm, order->job_key, memos_open(self->software->arena),
                                .meter = meter_begin(order->jm, 0), .spare = order->spare};

        bool sent = pieces_send(self);

        meter_end(&self->sender.meter);
        memos_close(&self->sender.memos);
        if (!sent)
            return false;
    }
    contents_tell(self);
    return true;
}

Pb__Software *software_send(software_t *software, const software_order_t *order)
{
    size_t count = software->folders.count + 1;
    sending_t self = {software, order, WIRE_NEW(software->arena, software),
                      .walked = mem_zeroed(count * sizeof *self.walked)};

    self.message->file_view = file_view();
    python_describe(software, self.message);

    bool sent = folders_describe(&self) && contents_send(&self);

    while (count > 0)
        free(self.walked[--count].at);
    free(self.walked);
    return sent ? self.message : NULL;
}
