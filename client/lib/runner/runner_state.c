#include "client/lib/runner/runner_state.h"

#include "common/base/clock.h"
#include "common/base/limits.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define DIRECTORY_FLAGS (O_PATH | O_DIRECTORY | O_CLOEXEC)
#define CHILD_PAUSE MILLISECOND
#define KILLS_LIMIT 1000 /* a thread that starts them anew must not hold up the answer for ever */

void runner_state_free(runner_state_t *self)
{
    if (self->path && self->directory >= 0)
        close(self->directory);
    free(self->path);
    for (size_t i = 0; i < self->variables.count; i++)
        free(self->variables.at[i]);
    free(self->variables.at);
    free(self->seen.at);
    free(self->children.at);
    *self = (runner_state_t){0};
}

static bool has_children(void)
{
    siginfo_t ignored;

    return waitid(P_ALL, 0, &ignored, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0;
}

static void variables_note(runner_state_t *self)
{
    self->seen.count = 0;
    for (char **entry = environ; entry && *entry; entry++)
        VECTOR_PUSH(self->seen, *entry);
}

void runner_state_save(runner_state_t *self)
{
    runner_state_t old = *self;

    *self = (runner_state_t){getcwd(NULL, 0) ?: mem_string(""), open(".", DIRECTORY_FLAGS),
                             .mask = umask(0077)};
    runner_state_free(&old);
    umask(self->mask);
    variables_note(self);
    for (size_t i = 0; i < self->seen.count; i++)
        VECTOR_PUSH(self->variables, mem_string(self->seen.at[i]));
    if (has_children())
        self->children = process_tree_children();
}

/* `name` may be followed by = and a value. */
static char **variable_find(const runner_state_t *self, const char *name)
{
    size_t length = strcspn(name, "=");

    for (size_t i = 0; i < self->variables.count; i++)
        if (strncmp(self->variables.at[i], name, length) == 0 &&
            self->variables.at[i][length] == '=')
            return &self->variables.at[i];
    return NULL;
}

void runner_state_keep_variable(runner_state_t *self, const char *name)
{
    char **old = variable_find(self, name);
    const char *value = getenv(name);

    if (old) {
        free(*old);
        *old = self->variables.at[--self->variables.count];
    }
    if (value)
        VECTOR_PUSH(self->variables, mem_format("%s=%s", name, value));
}

/* setenv never writes over a string, so equal pointers mean equal values. */
static bool variables_are_as_seen(const runner_state_t *self)
{
    size_t i = 0;

    while (environ && i < self->seen.count && environ[i] == self->seen.at[i])
        i++;
    return environ && i == self->seen.count && !environ[i];
}

static void variable_set(const char *entry, bool present)
{
    size_t length = strcspn(entry, "=");
    char *name = mem_format("%.*s", (int)length, entry);

    if (present && entry[length])
        setenv(name, entry + length + 1, true);
    else
        unsetenv(name);
    free(name);
}

static void variables_restore(runner_state_t *self)
{
    variables_note(self);
    for (size_t i = 0; i < self->seen.count; i++)
        if (!variable_find(self, self->seen.at[i]))
            variable_set(self->seen.at[i], false);
    for (size_t i = 0; i < self->variables.count; i++)
        variable_set(self->variables.at[i], true);
    variables_note(self);
    tzset();
}

static bool directory_reopen(runner_state_t *self)
{
    self->directory = open(self->path, DIRECTORY_FLAGS);
    return fchdir(self->directory) == 0;
}

void runner_state_restore(runner_state_t *self, bool by_path)
{
    if (by_path)
        close(self->directory);
    if (by_path || fchdir(self->directory) != 0) /* a task may have closed it */
        directory_reopen(self);
    umask(self->mask);
    if (!variables_are_as_seen(self))
        variables_restore(self);
}

static bool is_saved(void *context, pid_t child)
{
    const runner_state_t *self = context;

    for (size_t i = 0; i < self->children.count; i++)
        if (self->children.at[i] == child)
            return true;
    return false;
}

/* Reaps those that have ended. */
static bool others_live(const runner_state_t *self)
{
    if (!has_children())
        return false;

    pids_t children = process_tree_children();
    bool live = false;

    /* One that was just reaped may have left orphans, which are children by now. */
    for (size_t i = 0; i < children.count; i++)
        if (!is_saved((void *)self, children.at[i]))
            live |= waitpid(children.at[i], NULL, WNOHANG | __WALL) >= 0;
    free(children.at);
    return live;
}

bool runner_state_end_children(const runner_state_t *self)
{
    int64_t kill_at = 0;
    unsigned kills = 0;

    while (kills < KILLS_LIMIT && others_live(self)) {
        int64_t now = clock_steady();

        kill_at = kill_at ?: now + LEFTOVER_WAIT;
        if (now >= kill_at) {
            process_tree_signal(SIGKILL, is_saved, (void *)self);
            kills++;
        }
        usleep(CHILD_PAUSE);
    }
    return kills > 0;
}
