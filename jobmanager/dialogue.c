#include "jobmanager/dialogue.h"

#include "common/base/limits.h"

#define LONGEST_PAUSE MILLISECOND

/* Microseconds. More than passing a message takes, so the processor is wanted for real work. */
#define LONGEST_YIELD 150

/* More than a command that runs one job sends. */
#define TURNS_TO_BEGIN 16
#define MOST_TURNS 128

static bool peer_takes_part(const dialogue_t *self, peer_t peer)
{
    for (size_t i = 0; i < DIALOGUE_PEERS; i++)
        if (self->peers[i] == peer)
            return true;
    return false;
}

void dialogue_on_message(dialogue_t *self, peer_t from, int64_t now)
{
    if (!peer_takes_part(self, from)) {
        self->peers[self->newcomers++ % DIALOGUE_PEERS] = from;
        self->turns = MIN(self->turns, 0);
    } else if (now - self->quiet_since > LONGEST_PAUSE) {
        self->turns = MIN(self->turns, self->turns / 2);
    } else {
        self->turns = MIN(self->turns + 1, MOST_TURNS);
    }
}

void dialogue_on_answered(dialogue_t *self, int64_t now)
{
    self->quiet_since = now;
}

void dialogue_on_yielded(dialogue_t *self, int64_t took)
{
    if (took > LONGEST_YIELD)
        self->turns -= MOST_TURNS / 2;
}

int64_t dialogue_expects_until(const dialogue_t *self)
{
    return self->turns >= TURNS_TO_BEGIN ? self->quiet_since + LONGEST_PAUSE : 0;
}
