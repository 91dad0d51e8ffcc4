/* Gives a task's result files their names, all of them or none, and loses nothing. */
#pragma once

#include "client/lib/fetch/delivery.h"

typedef struct placer placer_t;

/* It keeps the pointer. */
placer_t *placer_new(fetch_t *fetch);

/* The delivery is in the fetch's arena. The caller discards the parts that are left. */
bool placer_add(placer_t *self, delivery_t *delivery);

/* Says what is aside, for reasons that have not come up before. */
void placer_report_news(placer_t *self, const delivery_t *delivery);

/* Says what is aside. Also destroys the placer. */
void placer_finish(placer_t **self, jm_fetched_t *fetched);
