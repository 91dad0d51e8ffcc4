/* Keeps the files that are on their way in, and puts a failed Put or Get into words. */
#include "common/base/log.h"
#include "common/net/compression.h"
#include "common/transfer/stored_stream.h"
#include "jobmanager/files/serving.h"

#include <errno.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

file_store_t *file_store_new(uint64_t reserve)
{
    file_store_t *self = mem_zeroed(sizeof *self);

    self->reserve = reserve;
    return self;
}

static void part_free(void *part)
{
    digester_destroy(&((part_t *)part)->digester);
    digester_destroy(&((part_t *)part)->checker);
    free(((part_t *)part)->path);
    free(part);
}

void file_store_destroy(file_store_t **self)
{
    if (!*self)
        return;
    tdestroy((*self)->parts, part_free);
    leaves_memo_clear(&(*self)->leaves);
    free(*self);
    *self = NULL;
}

static int part_order(const void *one, const void *other)
{
    return strcmp(*(char *const *)one, *(char *const *)other);
}

part_t *part_find(const file_store_t *file_store, const char *path)
{
    part_t **found = tfind(&path, &file_store->parts, part_order);

    return found ? *found : NULL;
}

part_t *part_ensure(file_store_t *file_store, const char *path)
{
    part_t *part = part_find(file_store, path);

    if (!part) {
        part = mem_zeroed(sizeof *part);
        part->path = mem_string(path);
        tsearch(part, &file_store->parts, part_order);
    }
    return part;
}

void part_empty(part_t *part)
{
    int cause = errno;

    unlink(part->path);
    digester_destroy(&part->digester);
    digester_destroy(&part->checker);
    *part = (part_t){part->path, .restarts = part->restarts};
    errno = cause;
}

void file_store_drop_part(file_store_t *self, const stored_name_t *name)
{
    arena_t arena = {0};
    part_t *part = part_ensure(self, stored_part_path(&arena, name));

    arena_clear(&arena);
    part_empty(part);
    tdelete(part, &self->parts, part_order);
    part_free(part);
}

static void refuse(arena_t *arena, Pb__Message *reply, Pb__Refusal__Cause cause, char *text)
{
    Pb__Refusal *refusal = wire_set_body(arena, reply, PB__MESSAGE__BODY_REFUSAL);

    refusal->cause = cause;
    refusal->text = text;
}

static void put_refuse(arena_t *arena, Pb__Message *reply)
{
    if (errno == ENOSPC || errno == EDQUOT)
        refuse(arena, reply, PB__REFUSAL__CAUSE__DISK_FULL,
               "the manager's disk is full: free some space there, or remove old jobs with "
               "'jm destroy'");
    else if (errno == EFBIG)
        refuse(arena, reply, PB__REFUSAL__CAUSE__INVALID,
               arena_format(arena, "the manager takes no file over %lu GiB", OUTPUT_LIMIT / GIB));
    else if (errno == EBADMSG)
        refuse(arena, reply, PB__REFUSAL__CAUSE__INVALID,
               "the file does not match its digest: it may have changed while it was being sent");
    else
        refuse(arena, reply, PB__REFUSAL__CAUSE__FAILED,
               arena_format(arena, "the manager's disk fails to store the file: %m"));
}

/* Returns whether a complete stream is damaged. Only its reader knows that one should be there. */
static bool get_refuse(const place_t *place, const Pb__FileRef *file, Pb__Message *reply)
{
    arena_t *arena = place->arena;
    bool lost = stored_is_lost(errno), missing = errno == ENOENT;

    if (place->name.task && (lost || missing)) {
        log_fault("the stored file '%s', from task %u of job %lu, is %s: check the disk",
                  place->path, file->task, file->job, missing ? "missing" : "damaged");
        refuse(arena, reply, PB__REFUSAL__CAUSE__FAILED, stream_damage_words(arena, file));
        return true;
    }
    refuse(arena, reply, missing ? PB__REFUSAL__CAUSE__NOT_FOUND : PB__REFUSAL__CAUSE__FAILED,
           arena_format(arena, "the manager cannot use its copy of the file: %m"));
    if (lost && !file->backup)
        file_store_distrust(arena, &place->name);
    return false;
}

static served_t get_serve(const place_t *place, const Pb__Get *get, Pb__Message *reply)
{
    Pb__Chunk *chunk = wire_set_body(place->arena, reply, PB__MESSAGE__BODY_CHUNK);

    if (file_store_get(place, get, chunk)) {
        chunk_compress(place->arena, get, chunk);
        return FILE_STORE_ANSWERED;
    }
    if (errno == EINPROGRESS)
        return FILE_STORE_UNFINISHED;
    return get_refuse(place, get->file, reply) ? FILE_STORE_FOUND_DAMAGE : FILE_STORE_ANSWERED;
}

static served_t put_serve(const place_t *place, Pb__Put *put, Pb__Message *reply)
{
    errno = EBADMSG;
    if (put_expand(place->arena, put) && (!put->earlier || put_follow_steps(place, put)) &&
        file_store_put(place, put, wire_set_body(place->arena, reply, PB__MESSAGE__BODY_STORED)))
        return FILE_STORE_ANSWERED;
    if (errno == EINPROGRESS)
        return FILE_STORE_UNFINISHED;
    put_refuse(place->arena, reply);
    return FILE_STORE_ANSWERED;
}

served_t file_store_serve(file_store_t *self, const job_folder_t *folder, allowance_t *allowance,
                          const Pb__Message *request, arena_t *arena, Pb__Message *reply)
{
    bool is_put = request->body_case == PB__MESSAGE__BODY_PUT;
    const Pb__FileRef *file = is_put ? request->put->file : request->get->file;
    place_t place = {self, arena, .path = BACKUP_ARCHIVE, .part = "", .allowance = allowance};

    if (!file->backup) {
        place.name = stored_name_of(folder, file);
        place.path = stored_path(arena, &place.name);
        place.part = stored_part_path(arena, &place.name);
    }
    return is_put ? put_serve(&place, request->put, reply) : get_serve(&place, request->get, reply);
}
