#include "jobmanager/dialogue.h"

#include "common/limits.h"

#define LONGEST_PAUSE MILLISECOND

/* More than a command that runs one job sends. */
#define TURNS_TO_BEGIN 16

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
        self->turns = 0;
    } else if (now - self->quiet_since > LONGEST_PAUSE) {
        self->turns /= 2;
    } else {
        self->turns = MIN(self->turns + 1, 4 * TURNS_TO_BEGIN);
    }
}

void dialogue_on_answered(dialogue_t *self, int64_t now)
{
    self->quiet_since = now;
}

int64_t dialogue_expects_until(const dialogue_t *self)
{
    return self->turns >= TURNS_TO_BEGIN ? self->quiet_since + LONGEST_PAUSE : 0;
}
