#include "common/net/node_file.h"
#include "tests/unit/unit.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

static arena_t arena;

static void publish(char *state)
{
    Pb__NodeStatus status = PB__NODE_STATUS__INIT;
    char *faults[] = {"a fault"};

    status.pid = (uint32_t)getpid();
    status.state = state;
    status.faults = faults;
    status.n_faults = 1;
    node_file_publish(&status);
}

/* A process that publishes, does `then`, and stops. */
static pid_t daemon_start(void (*then)(void))
{
    pid_t pid = fork();

    if (pid == 0) {
        publish("starting");
        publish("ready");
        then();
        raise(SIGSTOP);
        for (unsigned turn = 0;; turn++)
            publish(turn % 2 ? "ready" : "paused");
    }
    ck_assert_int_eq(waitpid(pid, NULL, WUNTRACED), pid);
    return pid;
}

static void daemon_kill(pid_t pid)
{
    kill(pid, SIGKILL);
    waitpid(pid, NULL, 0);
}

static const Pb__NodeStatus *listed(pid_t pid)
{
    size_t count;
    Pb__NodeStatus **nodes = node_file_list(&arena, &count);

    for (size_t i = 0; i < count; i++)
        if (nodes[i]->pid == (uint32_t)pid)
            return nodes[i];
    return NULL;
}

static int until_test_ends[2];

static void leave_a_child(void)
{
    char byte;

    if (fork() == 0) {
        close(until_test_ends[1]);
        _exit((int)read(until_test_ends[0], &byte, 1));
    }
}

static void do_nothing(void)
{
}

START_TEST(lists_the_living_and_not_the_killed)
{
    ck_assert_int_eq(pipe(until_test_ends), 0);

    pid_t pid = daemon_start(leave_a_child);
    const Pb__NodeStatus *status = listed(pid);

    daemon_kill(pid);
    ck_assert_ptr_nonnull(status);
    ck_assert_str_eq(status->state, "ready");
    ck_assert_uint_eq(status->n_faults, 1);
    ck_assert_ptr_null(listed(pid));
}

START_TEST(forgets_one_that_withdrew)
{
    pid_t pid = daemon_start(node_file_withdraw);
    const Pb__NodeStatus *status = listed(pid);

    daemon_kill(pid);
    ck_assert_ptr_null(status);
}

START_TEST(never_misses_one_that_is_changing)
{
    pid_t pid = daemon_start(do_nothing);
    int missed = 0;

    kill(pid, SIGCONT);
    for (int i = 0; i < 500; i++)
        missed += !listed(pid);
    daemon_kill(pid);
    ck_assert_int_eq(missed, 0);
}

UNIT_MAIN("node_file", lists_the_living_and_not_the_killed, forgets_one_that_withdrew,
          never_misses_one_that_is_changing)
