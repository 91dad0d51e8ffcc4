#include "worker/executor/saves.h"

#include "common/base/clock.h"
#include "common/base/log.h"
#include "worker/files/spool.h"

#include <stdlib.h>
#include <unistd.h>

/* Those of one attempt. */
struct saves {
    LIST_ENTRY(saves) link;
    executor_t *executor;
    exec_slot_t *slot; /* NULL once the task has ended */
    upload_source_t source;
    save_t stored, sending;
    cache_request_t kept; /* the one that is being sent */
};

void saves_introduce(exec_slot_t *slot, const worker_batch_t *batch)
{
    const executor_settings_t *settings = slot->executor->settings;

    if (!batch->job->spec->n_checkpoint)
        return;

    int64_t now = clock_steady(), left = (int64_t)settings->closes_in(settings->context, now);
    guardian_resumes_t resumes = {batch->first, batch->attempt, batch->terms.checkpoint,
                                  left ? now + left : 0};

    saves_end(slot, false);
    guardian_link_send(slot, GUARDIAN_RESUMES, &resumes, sizeof resumes);
}

static cache_client_t client_of(const saves_t *self)
{
    return (cache_client_t){self->source.database, self->source.job, self->source.owner};
}

static cache_entry_t entry_of(const saves_t *self, const save_t *save)
{
    return cache_entry_for_stream(self->source.job, self->source.task, save->attempt, save->stream);
}

static void stored_replace(saves_t *self, save_t by)
{
    cache_client_t client = client_of(self);
    cache_entry_t entry = entry_of(self, &self->stored);

    if (self->stored.attempt)
        cache_remove(self->executor->cache, &client, &entry);
    self->stored = by;
}

static void guardian_tell(exec_slot_t *slot, Pb__Stream stream, bool failed)
{
    if (slot && slot->guardian)
        guardian_link_send(slot, GUARDIAN_STORED, &(guardian_stored_t){stream, failed},
                           sizeof(guardian_stored_t));
}

static void saves_free(saves_t *self)
{
    LIST_REMOVE(self, link);
    free(self);
}

static void on_sent(void *context, bool stored)
{
    saves_t *self = context;

    (stored ? cache_release : cache_release_and_remove)(self->executor->cache, &self->kept);
    if (stored)
        stored_replace(self, self->sending);
    guardian_tell(self->slot, self->sending.stream, !stored);
    self->sending = (save_t){0};
    if (!self->slot)
        saves_free(self);
}

static void sending_cancel(saves_t *self)
{
    if (self->sending.attempt)
        uploads_cancel(self->executor->uploads, self->source.exec_id, self->sending.stream);
}

static saves_t *saves_of(exec_slot_t *slot, const upload_source_t *source, save_t stored)
{
    if (!slot->saves) {
        slot->saves =
            mem_copy(&(saves_t){.executor = slot->executor, slot, *source, .stored = stored},
                     sizeof(saves_t));
        LIST_INSERT_HEAD(&slot->executor->saves, slot->saves, link);
    }
    return slot->saves;
}

static bool send_start(saves_t *self, const guardian_saved_t *saved, const frame_t *steps,
                       const char *spooled)
{
    cache_t *cache = self->executor->cache;
    cache_client_t client = client_of(self);
    cache_entry_t entry = entry_of(self, &saved->save);

    sending_cancel(self);
    if (!cache_adopt(cache, &self->kept, &client, &entry, spooled)) {
        log_fault("cannot move the checkpoint '%s' to the cache: %m", spooled);
        return false;
    }

    char *path = cache_request_path(cache, &self->kept, 0);
    save_upload_t upload = {saved->save.stream,
                            {saved->save.size, saved->digest},
                            path,
                            save_steps_make(saved->earlier, steps->data, steps->size),
                            on_sent,
                            self};

    self->sending = saved->save;
    uploads_save(self->executor->uploads, &self->source, &upload);
    free(path);
    return true;
}

void saves_take(exec_slot_t *slot, const upload_source_t *source, frame_t *frame)
{
    guardian_saved_t saved;

    frame_take(frame, &saved, sizeof saved);

    char *spooled = spool_path(slot->executor->settings->spool, saved.exec_id, saved.save.stream);

    if (!source || source->task != saved.task || source->attempt != saved.save.attempt ||
        !send_start(saves_of(slot, source, saved.earlier), &saved, frame, spooled)) {
        unlink(spooled);
        guardian_tell(slot, saved.save.stream, true);
    }
    free(spooled);
}

bool saves_end(exec_slot_t *slot, bool succeeded)
{
    saves_t *self = slot->saves;

    if (!self)
        return false;
    if (succeeded) {
        sending_cancel(self);
        stored_replace(self, (save_t){0});
    }
    slot->saves = NULL;
    self->slot = NULL;
    if (self->sending.attempt)
        return true;
    saves_free(self);
    return false;
}

int64_t executor_save_time(const executor_t *self)
{
    const saves_t *saves;
    int64_t time = 0;

    LIST_FOREACH (saves, &self->saves, link)
        time += save_time(saves->sending.size);
    return time;
}

void saves_drop_all(executor_t *executor)
{
    saves_t *saves, *next;

    for (size_t i = 0; i < executor->slots.count; i++)
        saves_end(executor->slots.at[i], false);
    LIST_FOREACH_SAFE (saves, &executor->saves, link, next)
        sending_cancel(saves);
}
