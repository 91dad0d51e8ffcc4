/* workerd's end of one tunnel. The task's guardian makes the descriptors, and this moves their
 * bytes. */
#pragma once

#include "common/net/tunnel.h"
#include "worker/executor/exec_slot.h"

typedef struct task_tunnel {
    tunnel_t tunnel;
    executor_t *executor;
    connection_t *connection;
    uint64_t database;
    arena_t arena;
    const Pb__Tunnel *opening; /* names the task, and has the terminal's size */

    frames_t guardian; /* its fd is -1 until it is asked, and once it has no more to say */
    bool is_asked, is_over, is_ended;
    uint32_t status; /* once it is over */
    const char *words;
    watch_t guardian_watch, source_watches[TUNNEL_STREAMS], sink_watch;
    alarm_t alarm;
    int64_t look_at;

    /* Of a task that is a terminal. */
    int64_t active_at, sampled_at, cpu_time;
} task_tunnel_t;

/* NULL unless that task is the one that a slot runs, or is preparing. */
task_tunnel_t *task_tunnel_new(executor_t *executor, connection_t *connection,
                               const Pb__Message *opening);
void task_tunnel_destroy(task_tunnel_t **self);

void task_tunnel_on_message(task_tunnel_t *self, const Pb__Tunnel *message);
