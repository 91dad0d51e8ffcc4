#include "worker/guardian/checkpoint/checkpoint.h"

#include "common/base/clock.h"
#include "common/base/fs.h"
#include "common/base/log.h"
#include "worker/guardian/checkpoint/save_offer.h"
#include "worker/guardian/checkpoint/writers.h"
#include "worker/guardian/files/scratch.h"

#include <stdlib.h>
#include <string.h>

#define LOOKS_IN_A_PAUSE 8
#define LOOK_SOONEST (5 * MILLISECOND)
#define LOOK_SHARE 20  /* looking takes at most one part in this many of a core */
#define OVERDUE MINUTE /* at the least, before the user is told that nothing is saved */

/* A write may not show in the times of a file this fresh. */
#define CLOCK_TICKS (20 * MILLISECOND)

struct checkpoint {
    arena_t arena;
    set_place_t place;
    uint32_t attempt;
    int64_t every, began_at, closes_at;
    bool has_stderr;

    file_set_t set; /* at the latest look */
    rhythm_t rhythm;
    int64_t look_at, ticked_at;
    int64_t paused; /* for how long the task has been kept from running */
    bool suspended;
    uint64_t whole_mark, saved_mark; /* the latest set that was each of those */

    save_file_t *stored, *sending; /* the manager has the first; either may be NULL */
    int64_t due_at, quiet_limit;
    bool hurried, distrusted, abandoned, complained;
    bool changes_while_copied;
    bool seems_whole; /* by a quick look that nothing has followed up */
};

static const save_file_t *latest_save(const checkpoint_t *self)
{
    return self->sending ?: self->stored;
}

/* Once in an attempt, and where its user looks. */
static void complain(checkpoint_t *self, const char *why)
{
    guardian_t *guardian = self->place.guardian;
    char *line = arena_format(&self->arena, "jm: the checkpoint is not saved: %s\n", why);

    self->complained = true;
    log_fault("the checkpoint of task %u of job %ju is not saved: %s", self->place.task,
              (uintmax_t)guardian->job.ids.id, why);
    if (self->has_stderr)
        capture_add(&guardian->capture, PB__STREAM__STDERR, line, strlen(line));
}

static const char *unsettled_text(checkpoint_t *self)
{
    for (size_t i = 0; i < self->set.files.count; i++)
        if (self->set.files.at[i].writer)
            return arena_format(&self->arena, "'%.300s' is still open for writing",
                                self->set.files.at[i].path);
    return "its files keep changing";
}

/* The processes are looked through only if `thorough`, or if that can tell something new. */
static bool look(checkpoint_t *self, bool thorough)
{
    const account_t *account = &self->place.guardian->job.account;
    uint64_t mark = self->set.mark;
    fault_t fault;

    file_set_free(&self->set);

    bool listed = account_enter(account, &fault) &&
                  file_set_list(&self->set, self->place.work, self->place.paths, &fault);

    if (listed && (thorough || self->set.mark != mark || self->rhythm.last.open))
        writers_find(&self->set);
    account_leave(account);
    if (!listed && !self->complained)
        complain(self, fault.text);
    if (!listed)
        file_set_free(&self->set);

    sight_t sight = file_set_sight(&self->set);

    rhythm_note(&self->rhythm, &sight, clock_steady() - self->paused);
    return listed;
}

/* With `reads`, whether each is also what was saved with more behind it. */
static bool open_files_only_grow(const checkpoint_t *self, bool reads)
{
    const account_t *account = &self->place.guardian->job.account;
    fault_t ignored;
    bool grow = !self->rhythm.last.rewrites && account_enter(account, &ignored);

    for (size_t i = 0; grow && i < self->set.files.count; i++) {
        const set_file_t *file = &self->set.files.at[i];
        const Pb__FileEntry *saved =
            file->writer ? save_file_find(latest_save(self), file->path) : NULL;

        grow = !saved || (saved->size <= (uint64_t)file->status.st_size &&
                          (!reads || saved_entry_is_prefix(saved, self->place.work)));
    }
    account_leave(account);
    return grow;
}

static int64_t quiet_needed(const checkpoint_t *self)
{
    return MIN(rhythm_quiet_needed(&self->rhythm), self->quiet_limit);
}

static int64_t quiet_time(const checkpoint_t *self)
{
    return self->rhythm.looked_at - self->rhythm.changed_at;
}

static bool is_whole(const checkpoint_t *self, bool reads)
{
    const rhythm_t *rhythm = &self->rhythm;

    return (!rhythm->has_changed || quiet_time(self) >= quiet_needed(self)) &&
           (!rhythm->last.open || rhythm_open_are_logs(rhythm) ||
            open_files_only_grow(self, reads));
}

/* One with no file never takes the place of a save: its program may be about to write anew. */
static bool has_news(const checkpoint_t *self)
{
    return self->set.mark && self->set.mark != self->saved_mark && !self->abandoned;
}

/* Early, so that the manager has it by the end of the interval. */
static void due_set(checkpoint_t *self, int64_t from)
{
    self->due_at =
        from + self->every - MIN(SETTLE_TIME + save_time(self->set.size), self->every / 2);
}

/* Takes the save. A task that writes the same again has made no progress. */
static void save_keep(checkpoint_t *self, save_file_t *save)
{
    if (self->place.scratch && latest_save(self) && save_files_agree(save, latest_save(self))) {
        save_file_destroy(&save);
        return;
    }
    save_offer(save, self->stored, &self->place);
    save_file_destroy(&self->sending);
    self->sending = save;
}

/* Of the set as it was at the latest look. False if that has changed meanwhile. */
static bool save_try(checkpoint_t *self)
{
    guardian_t *guardian = self->place.guardian;
    save_t id = {self->attempt, .stream = PB__STREAM__FIRST_SAVE + guardian->saves++ % SAVES_LIMIT};
    int64_t began = clock_steady(), changed_at = self->rhythm.changed_at;
    uint64_t mark = self->set.mark;
    fault_t fault;
    save_file_t *save = save_file_make(&self->place, &self->set, id, &fault);

    if (!look(self, true) || self->rhythm.changed_at != changed_at) {
        save_file_destroy(&save);
        return false;
    }
    if (save) {
        save_keep(self, save);
        self->saved_mark = mark;
    } else if (!self->complained) {
        complain(self, fault.text);
    }
    due_set(self, began);
    return true;
}

/* Returns whether it was whole, and leaves the task stopped only then. */
static bool save_frozen(checkpoint_t *self)
{
    if (!self->suspended)
        writers_freeze();

    int64_t frozen_at = clock_steady();
    bool whole = look(self, true) &&
                 (has_news(self) ? is_whole(self, true) && save_try(self) : is_whole(self, false));

    int64_t took = clock_steady() - frozen_at;

    self->rhythm.changed_at += self->suspended ? 0 : took;
    if (!whole && !self->suspended)
        writers_thaw();
    return whole;
}

/* Most tasks compute for longer than a copy takes, and need not be stopped for it. */
static void save_due(checkpoint_t *self)
{
    if (!self->changes_while_copied && quiet_time(self) >= CLOCK_TICKS) {
        if (look(self, true) && is_whole(self, true))
            self->changes_while_copied = !save_try(self);
    } else if (save_frozen(self) && !self->suspended) {
        writers_thaw();
    }
}

static void watch(checkpoint_t *self, int64_t now)
{
    int64_t began = clock_thread_cpu();
    bool whole = look(self, false) && is_whole(self, false);
    int64_t cost = clock_thread_cpu() - began, due_at = self->due_at;

    self->seems_whole = whole;
    if (whole && (!self->rhythm.last.open || rhythm_open_are_logs(&self->rhythm)))
        self->whole_mark = self->set.mark;
    if (!has_news(self))
        self->due_at = MAX(self->due_at, now);
    else if (whole && (self->hurried || (now >= self->due_at && !self->sending)))
        save_due(self);
    else if (!whole && !self->complained && !self->suspended && self->place.scratch &&
             now > self->due_at + MAX(self->every, OVERDUE))
        complain(self, unsettled_text(self));

    if (self->due_at == due_at) /* what came to nothing would be tried at each look */
        cost = clock_thread_cpu() - began;

    /* Until the pace of its rounds is known, they may be very short. */
    int64_t pause = MIN(quiet_needed(self), MAX(quiet_time(self), CLOCK_TICKS)) / LOOKS_IN_A_PAUSE;

    self->look_at = clock_steady() + MAX(MAX(pause, LOOK_SOONEST), LOOK_SHARE * cost);
}

int64_t checkpoint_tick(checkpoint_t *self, int64_t now, bool suspended)
{
    if (!self)
        return INT64_MAX;
    self->paused += self->suspended ? now - self->ticked_at : 0;
    self->ticked_at = now;
    self->suspended = suspended;
    if (now >= self->look_at)
        watch(self, now);
    return self->look_at;
}

/* An attempt that starts late still gets half of its time. */
int64_t checkpoint_stop_time(const checkpoint_t *self, int64_t grace)
{
    if (!self || !self->closes_at || self->hurried)
        return INT64_MAX;

    int64_t lead = SETTLE_TIME + grace + save_time(self->place.scratch ? self->set.size : 0);

    return self->closes_at - MIN(lead, (self->closes_at - self->began_at) / 2);
}

void checkpoint_on_stored(checkpoint_t *self, const guardian_stored_t *stored)
{
    if (!self || !self->sending || self->sending->id.stream != stored->stream)
        return;
    if (stored->failed) {
        self->saved_mark = 0;
        save_file_destroy(&self->sending);
        return;
    }
    save_file_destroy(&self->stored);
    self->stored = self->sending;
    self->sending = NULL;
}

void checkpoint_hurry(checkpoint_t *self, int64_t grace)
{
    if (!self)
        return;
    self->hurried = true;
    self->quiet_limit = grace / 2;
    self->look_at = 0;
}

bool checkpoint_secure(checkpoint_t *self)
{
    if (!self || !self->seems_whole)
        return !self;
    self->seems_whole = false;
    return save_frozen(self);
}

void checkpoint_distrust(checkpoint_t *self)
{
    if (self)
        self->distrusted = true;
}

void checkpoint_abandon(checkpoint_t *self)
{
    if (self)
        self->abandoned = true;
}

/* An error in the middle of writing closes the file as properly as its end would. */
static bool any_has_shrunk(const checkpoint_t *self)
{
    for (size_t i = 0; i < self->set.files.count; i++) {
        const set_file_t *file = &self->set.files.at[i];
        const Pb__FileEntry *saved = save_file_find(latest_save(self), file->path);

        if (saved && saved->size > (uint64_t)file->status.st_size)
            return true;
    }
    return false;
}

static bool ended_whole(const checkpoint_t *self, Pb__Reason reason)
{
    bool stopped = reason == PB__REASON__CANCELLED || reason == PB__REASON__TIMED_OUT;
    bool ended_itself = reason == PB__REASON__EXITED || reason == PB__REASON__RAISED;

    return self->set.mark == self->whole_mark ||
           (!self->distrusted && (stopped || (ended_itself && !any_has_shrunk(self))));
}

/* A task that was cut short gives its files as results, so they too must be whole. */
static void last_save(checkpoint_t *self, Pb__Reason reason)
{
    fault_t fault;

    if (!look(self, false) || !has_news(self) || (ended_whole(self, reason) && save_try(self)))
        return;
    if (self->hurried && !self->complained && self->place.scratch)
        complain(self, "the task was still writing it when it was stopped; raise --grace");
    if (self->distrusted && self->place.scratch && latest_save(self) &&
        reason <= PB__REASON__OUT_OF_MEMORY &&
        !save_file_unpack(latest_save(self), &self->place, true, &fault))
        log_fault("%s", fault.text);
}

bool checkpoint_end(guardian_t *guardian, Pb__Reason reason)
{
    checkpoint_t *self = guardian->checkpoint;

    if (!self)
        return false;
    if (reason != PB__REASON__SUCCEEDED && !self->abandoned && self->began_at)
        last_save(self, reason);

    bool sends = self->sending != NULL;

    save_file_destroy(&self->sending);
    save_file_destroy(&self->stored);
    file_set_free(&self->set);
    fs_close_quietly(self->place.work);
    arena_clear(&self->arena);
    free(self);
    guardian->checkpoint = NULL;
    return sends;
}

static bool resume(checkpoint_t *self, save_t from, fault_t *fault)
{
    if (!from.size || !self->place.scratch)
        return true;
    self->place.scratch->whole = false;
    self->stored = save_file_fetch(&self->place, from, fault);
    return self->stored && save_file_unpack(self->stored, &self->place, false, fault);
}

bool checkpoint_begin(guardian_t *guardian, const task_name_t *task, fault_t *fault)
{
    const Pb__JobSpec *spec = task->spec;
    const guardian_resumes_t *order = &guardian->resumes;

    checkpoint_end(guardian, PB__REASON__SUCCEEDED);
    if (!spec->n_checkpoint || !task->task || order->task != task->task)
        return true;

    checkpoint_t *self = guardian->checkpoint = mem_zeroed(sizeof *self);

    *self = (checkpoint_t){
        .attempt = order->attempt,
        .every = (int64_t)MIN(spec->checkpoint_every ?: CHECKPOINT_EVERY, DURATION_LIMIT),
        .closes_at = order->closes_at,
        .has_stderr = !spec->function,
        .quiet_limit = SETTLE_TIME,
    };
    if (!set_place_open(&self->place, guardian, task, &self->arena, fault) ||
        !resume(self, order->from, fault)) {
        checkpoint_end(guardian, PB__REASON__NOT_STARTED);
        return false;
    }
    look(self, false);
    self->began_at = clock_steady();
    self->rhythm = rhythm_begin(&self->rhythm.last, self->began_at);
    self->saved_mark = self->whole_mark = self->set.mark;
    due_set(self, self->began_at);
    return true;
}
