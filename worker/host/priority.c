#include "worker/host/priority.h"

#include "common/base/kernel_file.h"
#include "common/base/log.h"

#include <linux/ioprio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <systemd/sd-bus.h>
#include <systemd/sd-login.h>
#include <unistd.h>

#define OWN_SLICE "jobmanager.slice"
#define SLICE_WEIGHT UINT64_C(3) /* against 100 for the users' */

void priority_lower(pid_t leader)
{
    char *folder = mem_format("/proc/%d", leader);

    if (setpriority(PRIO_PROCESS, (id_t)leader, 19) != 0 ||
        syscall(SYS_ioprio_set, IOPRIO_WHO_PROCESS, leader,
                IOPRIO_PRIO_VALUE(IOPRIO_CLASS_IDLE, 0)) != 0)
        log_fault("cannot lower the priority of tasks: %m");
    /* Some kernels share the processor between sessions first. */
    kernel_file_write(folder, "autogroup", "19");
    free(folder);
}

void priority_lower_slice(void)
{
    sd_bus *bus = NULL;
    char *slice = NULL;

    if (sd_pid_get_slice(0, &slice) >= 0 && strcmp(slice, OWN_SLICE) == 0) {
        int result = sd_bus_open_system(&bus);

        if (result >= 0)
            result = sd_bus_call_method(
                bus, "org.freedesktop.systemd1", "/org/freedesktop/systemd1",
                "org.freedesktop.systemd1.Manager", "SetUnitProperties", NULL, NULL, "sba(sv)",
                OWN_SLICE, 1, 2, "CPUWeight", "t", SLICE_WEIGHT, "IOWeight", "t", SLICE_WEIGHT);
        if (result < 0)
            log_fault("cannot lower the weight of " OWN_SLICE ": %s", strerror(-result));
    }
    sd_bus_flush_close_unref(bus);
    free(slice);
}
