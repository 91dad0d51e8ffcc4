/* What a member of a group keeps so that it can take the others' notes before they are on disk.
 * After a crash their senders send those again, and they come with new numbers. */
#pragma once

#include "common/base/wire.h"

typedef struct {
    uint64_t id, batch;
    uint32_t number;
} early_note_t;

/* All zeroes is empty. */
typedef struct {
    uint64_t manager_run;
    uint32_t stored;                  /* the notes that it has seen up to here are on disk */
    VECTOR(early_note_t) uncommitted; /* those that it has seen since */
    VECTOR(uint64_t) repeats;         /* such notes of earlier runs */
} early_mail_t;

void early_mail_ask(const early_mail_t *self, Pb__Receive *receive);

/* False if the manager has started again: then read on after `stored`. */
bool early_mail_follow(early_mail_t *self, const Pb__Mail *mail);

/* For each note in turn. False if it has been seen before. */
bool early_mail_take(early_mail_t *self, const Pb__Mail *mail, const Pb__Note *note);
void early_mail_free(early_mail_t *self);
