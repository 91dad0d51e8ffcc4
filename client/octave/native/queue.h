/* Values sent to a parallel.pool.DataQueue in another Octave. */
#pragma once

/* Before a task's answer: returns once the manager has all that the task sent. */
void queue_finish(void);
