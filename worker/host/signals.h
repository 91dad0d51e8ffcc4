/* The signals of a process that starts a task's program and waits for it. They are blocked and
 * never ignored, so that the program needs only its mask cleared. */
#pragma once

/* Blocks all, and gives a signalfd for SIGCHLD and SIGTERM, or -1. Before any thread starts. */
int signals_open(void);

/* For the program, just before exec. Safe after vfork. */
void signals_unblock(void);
