/* Values sent to a parallel.pool.DataQueue in another Octave. */
#pragma once

#include <stdbool.h>

/* Before a task's answer or a lab's reply: returns once the manager has all that the task sent.
 * A lab's later values go among its replies, which its client reads in one order with them. */
void queue_finish(bool replies_follow);
