/* Tells the machines on the manager's own networks, when they ask, where it listens. */
#pragma once

#include "common/config/keys.h"

typedef struct beacon beacon_t;

/* `address` is as bound. NULL if no other machine could reach that, or the port cannot be had. */
beacon_t *beacon_new(const char *address, const char *name, const curve_key_t *public_key);
void beacon_destroy(beacon_t **self);

/* Readable when questions wait; -1 for NULL. */
int beacon_fd(const beacon_t *self);
void beacon_answer(beacon_t *self);
