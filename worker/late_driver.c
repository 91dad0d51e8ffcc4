/* NVIDIA's driver may be loaded after workerd has started, as while it is rebuilt at a boot. */
#include "common/base/clock.h"
#include "common/base/log.h"
#include "worker/daemon.h"

#define LONGEST_PAUSE (5 * MINUTE)

static void look_again(void *context)
{
    daemon_t *self = context;
    gpu_offer_t *gpus = &self->inventory.gpus;
    fault_t impossible; /* only declared cards can be wrong */

    gpu_offer_make(gpus, &self->inventory.arena, &impossible);
    late_driver_await(self);
    if (gpus->count > 0) {
        log_info("the NVIDIA driver now answers, so %zu GPUs are offered", (size_t)gpus->count);
        control_describe_again(self);
    }
}

void late_driver_await(daemon_t *self)
{
    int64_t now = clock_steady();

    self->driver_alarm.handler = look_again;
    self->driver_alarm.context = self;
    if (self->inventory.gpus.awaits_driver)
        loop_alarm(self->loop, &self->driver_alarm,
                   now + MIN(SECOND + (now - self->born_at) / 4, LONGEST_PAUSE));
}
