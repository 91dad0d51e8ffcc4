/* workerd's settings, from its file and flags. */
#pragma once

#include "worker/desktop/rules.h"

typedef struct {
    arena_t arena;
    char *state, *scratch, *name;
    char *profile, *join;
    bool join_only, own_cgroup, private_tmp, no_tunnels;
    uint64_t slots, first_private_uid, cache_size, peer_port;
    int64_t grace, runner_idle, shell_idle;
    int64_t idle_exit, wall_time, restart_drain;
    uint64_t memory, scratch_size;
    char *env_since;
    setting_texts_t env, resource, label, show;
    desktop_rules_t desktop;
} options_t;

/* As settings_load. */
bool options_load(options_t *self, int argc, char **argv, fault_t *fault);
bool options_reload(options_t *self, int argc, char **argv, fault_t *fault);

char **options_describe(const options_t *self, arena_t *arena, size_t *count);
