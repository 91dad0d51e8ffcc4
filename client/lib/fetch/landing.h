/* Gives a task's result files their names, all of them or none, and loses nothing. */
#pragma once

#include "client/lib/fetch/delivery.h"

typedef struct landing landing_t;

/* It keeps the pointer. */
landing_t *landing_new(site_t *site);

/* The delivery is in the site's arena. The caller discards the parts that are left. */
bool landing_add(landing_t *self, delivery_t *delivery);

/* Says what is aside, for reasons that have not come up before. */
void landing_report_news(landing_t *self, const delivery_t *delivery);

/* Says what is aside. Also destroys the landing. */
void landing_finish(landing_t **self, jm_fetched_t *fetched);
