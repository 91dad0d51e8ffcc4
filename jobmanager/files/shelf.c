/* Keeps the files that are on their way in, and puts a failed Put or Get into words. */
#include "common/log.h"
#include "common/stored_stream.h"
#include "jobmanager/files/serving.h"

#include <errno.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

shelf_t *shelf_new(uint64_t reserve)
{
    shelf_t *self = mem_zeroed(sizeof *self);

    self->reserve = reserve;
    shelf_learn_uses();
    return self;
}

static void part_free(void *part)
{
    digester_destroy(&((part_t *)part)->digester);
    digester_destroy(&((part_t *)part)->checker);
    free(((part_t *)part)->path);
    free(part);
}

void shelf_destroy(shelf_t **self)
{
    if (*self)
        tdestroy((*self)->parts, part_free);
    free(*self);
    *self = NULL;
}

static int part_order(const void *one, const void *other)
{
    return strcmp(*(char *const *)one, *(char *const *)other);
}

part_t *part_find(const shelf_t *shelf, const char *path)
{
    part_t **found = tfind(&path, &shelf->parts, part_order);

    return found ? *found : NULL;
}

part_t *part_ensure(shelf_t *shelf, const char *path)
{
    part_t *part = part_find(shelf, path);

    if (!part) {
        part = mem_zeroed(sizeof *part);
        part->path = mem_string(path);
        tsearch(part, &shelf->parts, part_order);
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

void shelf_drop_part(shelf_t *self, const char *path)
{
    part_t *part = part_ensure(self, path);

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
        shelf_distrust(arena, &place->name);
    return false;
}

served_t shelf_serve(shelf_t *self, const job_folder_t *folder, const Pb__Message *request,
                     arena_t *arena, Pb__Message *reply)
{
    bool is_put = request->body_case == PB__MESSAGE__BODY_PUT;
    const Pb__FileRef *file = is_put ? request->put->file : request->get->file;
    place_t place = {self, arena, .path = BACKUP_ARCHIVE, .part = ""};

    if (!file->backup) {
        place.name = stored_name_of(folder, file);
        place.path = stored_path(arena, &place.name);
        place.part = stored_part_path(arena, &place.name);
    }
    if (!is_put)
        return shelf_get(&place, request->get,
                         wire_set_body(arena, reply, PB__MESSAGE__BODY_CHUNK)) ||
                       !get_refuse(&place, file, reply)
                   ? SHELF_ANSWERED
                   : SHELF_FOUND_DAMAGE;
    if (shelf_put(&place, request->put, wire_set_body(arena, reply, PB__MESSAGE__BODY_STORED)))
        return SHELF_ANSWERED;
    if (errno == EINPROGRESS)
        return SHELF_UNFINISHED;
    put_refuse(arena, reply);
    return SHELF_ANSWERED;
}
