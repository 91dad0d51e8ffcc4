/* What others are using of this machine. A thread looks every few seconds, since a driver may take
 * long to answer. */
#pragma once

#include "worker/host/inventory.h"
#include "worker/io/loop.h"

typedef struct load_monitor load_monitor_t;

typedef struct {
    float outside_load;  /* the cores that anything but the worker and its tasks keeps busy */
    uint64_t gpus_taken; /* bit G: something else computes on that card, or it does not answer */
} outside_use_t;

/* `on_change` is called from the loop when the use has changed enough to matter. */
load_monitor_t *load_monitor_start(loop_t *loop, const inventory_t *inventory,
                                   loop_handler_t *on_change, void *context, fault_t *fault);
void load_monitor_stop(load_monitor_t **self);

outside_use_t load_monitor_latest(load_monitor_t *self);

/* The cards that tasks or runners have now. In a container the driver names processes by numbers
 * that mean nothing here, and those on such a card are taken to be the worker's. */
void load_monitor_set_gpus_held(load_monitor_t *self, uint64_t gpus);
