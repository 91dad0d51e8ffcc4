/* The connections to other workers that this one fetches from. One is made when it is first needed,
 * and closed when it has failed or has had no user for a while. */
#pragma once

#include "worker/net/bulk.h"

typedef struct peers peers_t;

/* Called from the loop. All who have acquired that connection must release it. */
typedef void peers_on_failure_t(void *context, const bulk_t *bulk);

peers_t *peers_new(loop_t *loop, const key_pair_t *keys, peers_on_failure_t *on_failure,
                   void *context);
void peers_destroy(peers_t **self);

/* NULL if the source is malformed. */
bulk_t *peers_acquire(peers_t *self, const Pb__Source *source);
void peers_release(peers_t *self, const bulk_t *bulk);
