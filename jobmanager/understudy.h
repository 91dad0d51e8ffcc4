/* A thread that runs the main loop while the main thread is held up. So that thread can do work
 * that is nearly always quick, and save the two wake-ups of an I/O thread. */
#pragma once

typedef struct understudy understudy_t;

/* `turn` is one turn of the loop. Its wait has to end when understudy_fd is readable. */
understudy_t *understudy_new(void (*turn)(void *context), void *context);
void understudy_destroy(understudy_t **self);
int understudy_fd(const understudy_t *self);

/* Between these two, the main thread may touch nothing that a turn does. */
void understudy_cover(understudy_t *self);
void understudy_relieve(understudy_t *self);
