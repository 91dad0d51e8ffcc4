#include "worker/guardian/checkpoint/rhythm.h"

#include <sys/param.h>

#define PAUSE_MEMORY 4 /* times its length, beyond SETTLE_TIME */
#define LOG_ROUNDS 2
#define MANY_PAUSES 32

rhythm_t rhythm_begin(const sight_t *sight, int64_t now)
{
    return (rhythm_t){
        *sight, now, now, now, .longest.length = 2 * SETTLE_TIME, .forgotten_at = INT64_MAX};
}

/* A round that has not come to the file that ended earlier ones may only be held up. */
static bool is_usual(const rhythm_t *self, const sight_t *sight)
{
    const sight_t *usual = &self->longest.sight;

    return usual->names != sight->names || !(usual->newest & ~sight->newest);
}

int64_t rhythm_quiet_needed(const rhythm_t *self)
{
    return is_usual(self, &self->last) ? MIN(self->longest.length * 2 / 3, SETTLE_TIME)
                                       : SETTLE_TIME;
}

bool rhythm_open_are_logs(const rhythm_t *self)
{
    return self->rounds >= LOG_ROUNDS && self->looked_at - self->opened_at >= SETTLE_TIME;
}

/* An unusual pause counts only for want of others, or if it is long enough to end any round. */
static int64_t pause_weight(const rhythm_t *self, const pause_t *pause)
{
    bool counts = pause->length >= SETTLE_TIME || (pause->seen && is_usual(self, &pause->sight));

    return pause->length + (counts ? SETTLE_TIME : 0);
}

static int64_t pause_memory(int64_t length)
{
    return SETTLE_TIME + PAUSE_MEMORY * length;
}

static void longest_set(rhythm_t *self, pause_t pause, int64_t now)
{
    self->forgotten_at = now + pause_memory(pause.length);
    self->longest = pause;
    self->since = (__typeof__(self->since)){0};
}

/* The time before the first write is no pause between rounds, but it tells how slow they are. */
static void pause_learn(rhythm_t *self, int64_t length, int64_t now)
{
    pause_t pause = {length, self->last, true};

    if (!self->has_changed) {
        self->forgotten_at = now + pause_memory(length);
    } else if (pause_weight(self, &pause) >= pause_weight(self, &self->longest)) {
        longest_set(self, pause, now);
    } else {
        self->since.pauses++;
        if (pause_weight(self, &pause) > pause_weight(self, &self->since.best))
            self->since.best = pause;
    }
    self->has_changed = true;
}

/* On a busy machine the long pauses may all have passed between two looks. */
static void longest_forget(rhythm_t *self, int64_t now)
{
    const pause_t *best = &self->since.best;

    if (now >= self->forgotten_at && best->seen &&
        (best->length >= self->since.blind || self->since.pauses >= MANY_PAUSES))
        longest_set(self, *best, now);
}

/* Once what was written first is written again, and not just added to, all of a round's pauses have
 * been seen. */
static void first_round_follow(rhythm_t *self, const sight_t *sight, int64_t now)
{
    if (!self->first.newest) {
        self->first = *sight;
    } else if (!self->longest.seen && sight->newest_names == self->first.newest_names &&
               sight->closed != self->latest.closed &&
               sight->closed_size <= self->latest.closed_size) {
        self->forgotten_at = now;
    }
    self->latest = *sight;
}

void rhythm_note(rhythm_t *self, const sight_t *sight, int64_t now)
{
    bool same_open = sight->open == self->last.open && sight->open_size >= self->last.open_size;
    int64_t quiet = self->looked_at - self->changed_at;

    if (self->has_changed)
        self->since.blind = MAX(self->since.blind, now - self->looked_at);
    if (!same_open) {
        self->rounds = 0;
        self->opened_at = now;
    }
    if (!same_open || sight->closed != self->last.closed) {
        self->rounds += same_open && quiet >= rhythm_quiet_needed(self);
        if (same_open || !self->last.rewrites)
            pause_learn(self, quiet, now);
        if (!sight->rewrites)
            first_round_follow(self, sight, now);
        longest_forget(self, now);
        self->changed_at = now;
    }
    self->last = *sight;
    self->looked_at = now;
}
