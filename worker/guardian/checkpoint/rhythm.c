#include "worker/guardian/checkpoint/rhythm.h"

#include <sys/param.h>

#define PAUSE_MEMORY 4 /* times its length, beyond SETTLE_TIME */
#define LOG_ROUNDS 2

rhythm_t rhythm_begin(const sight_t *sight, int64_t now)
{
    return (rhythm_t){*sight, now, now, now, .longest = {2 * SETTLE_TIME, INT64_MAX}};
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
    bool counts =
        pause->forgotten_at && (pause->length >= SETTLE_TIME || is_usual(self, &pause->sight));

    return pause->length + (counts ? SETTLE_TIME : 0);
}

/* The time before the first write is no pause between rounds, but it tells how slow they are. */
static void pause_learn(rhythm_t *self, int64_t length, int64_t now)
{
    pause_t pause = {length, now + SETTLE_TIME + PAUSE_MEMORY * length, self->last};

    if (!self->has_changed) {
        self->longest.forgotten_at = pause.forgotten_at;
    } else if (pause_weight(self, &pause) >= pause_weight(self, &self->longest)) {
        self->longest = pause;
        self->second = (pause_t){0};
    } else if (pause_weight(self, &pause) >= pause_weight(self, &self->second)) {
        self->second = pause;
    }
    self->has_changed = true;
}

/* Once what was written first is written again, and not just added to, all of a round's pauses have
 * been seen. */
static void first_round_follow(rhythm_t *self, const sight_t *sight, int64_t now)
{
    if (!self->first.newest) {
        self->first = *sight;
    } else if (!self->longest.sight.newest && sight->newest_names == self->first.newest_names &&
               sight->closed != self->latest.closed &&
               sight->closed_size <= self->latest.closed_size) {
        self->longest.forgotten_at = now;
    }
    self->latest = *sight;
}

void rhythm_note(rhythm_t *self, const sight_t *sight, int64_t now)
{
    bool same_open = sight->open == self->last.open && sight->open_size >= self->last.open_size;
    int64_t quiet = self->looked_at - self->changed_at;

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
        if (now >= self->longest.forgotten_at && self->second.forgotten_at) {
            self->longest = self->second;
            self->second = (pause_t){0};
        }
        self->changed_at = now;
    }
    self->last = *sight;
    self->looked_at = now;
}
