/* Runs the tasks and runners of a job that has an image, through bubblewrap. */
#pragma once

#include "worker/guardian/guardian.h"

/* Whether the job's account can use bubblewrap here. If not, the fault says why, as "it ...". */
bool container_is_possible(guardian_t *guardian, fault_t *fault);

/* `root` is the cache's copy of the image. Gives what comes before each command, up to a NULL, in
 * its software's arena. */
char **container_prepare(guardian_t *guardian, const char *root);

/* Makes it start in the container, in that directory. */
void container_wrap(const guardian_t *guardian, arena_t *arena, const char *directory,
                    task_launch_t *launch);
