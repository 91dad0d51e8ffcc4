#include "common/base/process_tree.h"

#include "common/base/kernel_file.h"

#include <dirent.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The kernel lists children by the thread that made them. */
static void children_add(pid_t parent, pids_t *pids)
{
    arena_t arena = {0};
    char *folder = arena_format(&arena, "/proc/%d/task", parent);
    DIR *threads = opendir(folder);

    for (const struct dirent *thread; threads && (thread = readdir(threads));) {
        if (thread->d_name[0] == '.')
            continue;
        char *text =
            kernel_file_read(&arena, folder, arena_format(&arena, "%s/children", thread->d_name));
        for (pid_t child; (child = (pid_t)strtol(text, &text, 10)) > 0;)
            VECTOR_PUSH(*pids, child);
    }
    if (threads)
        closedir(threads);
    arena_clear(&arena);
}

pids_t process_tree_children(void)
{
    pids_t children = {0};

    children_add(getpid(), &children);
    return children;
}

pids_t process_tree_list(pid_t root)
{
    pids_t tree = {0};

    VECTOR_PUSH(tree, root);
    for (size_t i = 0; i < tree.count; i++)
        children_add(tree.at[i], &tree);
    return tree;
}

static int64_t process_cpu_time(pid_t pid)
{
    arena_t arena = {0};
    char *times =
        kernel_process_stat(&arena, arena_format(&arena, "/proc/%d", pid), PROCESS_STAT_TIMES);
    int64_t ticks = 0;

    for (int i = 0; i < 4; i++)
        ticks += strtoll(times, &times, 10);
    arena_clear(&arena);
    return kernel_ticks_time(ticks);
}

int64_t process_tree_cpu_time(pid_t root)
{
    pids_t tree = process_tree_list(root);
    int64_t total = 0;

    for (size_t i = 0; i < tree.count; i++)
        total += process_cpu_time(tree.at[i]);
    free(tree.at);
    return total;
}

void process_tree_signal(int signal, process_filter_t *spares, void *context)
{
    pids_t children = process_tree_children(), tree = {0};

    for (size_t i = 0; i < children.count; i++)
        if (!spares || !spares(context, children.at[i]))
            VECTOR_PUSH(tree, children.at[i]);

    /* Each is stopped before its children are listed, so that none is born unseen. */
    for (size_t i = 0; i < tree.count; i++) {
        kill(tree.at[i], SIGSTOP);
        children_add(tree.at[i], &tree);
    }
    for (size_t i = 0; i < tree.count; i++)
        kill(tree.at[i], signal);
    for (size_t i = tree.count; signal != SIGSTOP && i-- > 0;)
        kill(tree.at[i], SIGCONT);
    free(children.at);
    free(tree.at);
}
