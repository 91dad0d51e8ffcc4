/* Notices when a few peers are taking quick turns, as when a program waits for call after call.
 * Waking a sleeping processor then costs more than the work, so the loop stays awake a moment. */
#pragma once

#include "jobmanager/core/batch.h"

#define DIALOGUE_PEERS 8

typedef struct {
    peer_t peers[DIALOGUE_PEERS];
    unsigned newcomers;
    int turns; /* recent quick ones, less what staying awake has cost others */
    int64_t quiet_since;
} dialogue_t;

void dialogue_on_message(dialogue_t *self, peer_t from, int64_t now);
void dialogue_on_answered(dialogue_t *self, int64_t now);

/* While it stayed awake, others had its processor for that long. */
void dialogue_on_yielded(dialogue_t *self, int64_t took);

/* Until when the next message is worth staying awake for. */
int64_t dialogue_expects_until(const dialogue_t *self);
