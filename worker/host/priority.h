/* Leaving the processor and the disks to a desktop's owner. */
#pragma once

#include <sys/types.h>

/* For a session's leader, and all that it starts from now on. */
void priority_lower(pid_t leader);

/* Niceness counts only within a cgroup, so under systemd the service's slice gives way as well. */
void priority_lower_slice(void);
