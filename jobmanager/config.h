/* jobmanagerd's settings. */
#pragma once

#include "common/config/settings.h"
#include "jobmanager/core/core.h"

typedef struct {
    arena_t arena;
    char *state, *listen, *name, *restore;
    bool personal;
    int64_t worker_lease, client_lease, keep_silent, keep_delivered, keep, keep_workers, idle_exit;
    char *scheduling, *placement;
    bool wake_on_lan, preemption, direct_transfers;
    int64_t usage_half_life;
    uint64_t user_priority;
    setting_texts_t share, user_slots, user_disk, resource;
    char *backup_folder, *on_event; /* "" for none */
    int64_t backup_every, event_interval;
    uint64_t backup_keep, disk_low;
} config_t;

/* Exits on an error, and after --help and its kin. */
void config_load(config_t *config, int argc, char **argv);

/* Takes the settings that can change while it runs. */
bool config_reload(config_t *config, int argc, char **argv, fault_t *fault);

char **config_describe(const config_t *config, arena_t *arena, size_t *count);

/* What it points to lies in the config. */
core_settings_t config_for_core(config_t *config, const curve_key_t *secret);
