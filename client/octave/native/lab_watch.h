/* While a lab runs an order, a thread sends the client what it prints, keeps its inbox filled, and
 * interrupts Octave if the client stops the order. */
#pragma once

#include "client/octave/native/binding.h"

void lab_watch_begin(jm_t *jm, jm_job_t job, uint32_t order);

/* Whether Octave was interrupted. It will not be from here on. */
bool lab_watch_settle(void);

/* Gives the output that was not yet sent. */
mxArray *lab_watch_end(void);

/* Ends the thread. */
void lab_watch_close(void);
