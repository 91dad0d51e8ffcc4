/* Signs that a person is using this machine. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <systemd/sd-bus.h>

/* Whether logind has a graphical session in front that is neither idle nor locked. Keeps its
 * connection in *bus, which starts as NULL. */
bool owner_is_at_screen(sd_bus **bus);

/* How long ago a terminal that is not a task's last had input, or `horizon` if that is less. The
 * kernel notes input only every eight seconds. */
int64_t owner_terminal_silence(int64_t horizon);
