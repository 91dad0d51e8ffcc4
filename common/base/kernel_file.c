#include "common/base/kernel_file.h"

#include "common/base/fs.h"
#include "common/base/limits.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

char *kernel_file_read(arena_t *arena, const char *folder, const char *name)
{
    bytes_t bytes = {0};
    fault_t ignored;
    bool read =
        fs_read_file(arena_format(arena, "%s/%s", folder, name), 64 * MIB, &bytes, &ignored);
    char *text = arena_string(arena, read ? (char *)bytes.at : "");

    free(bytes.at);
    return text;
}

bool kernel_file_write(const char *folder, const char *name, const char *text)
{
    char *path = mem_format("%s/%s", folder, name);
    int fd = open(path, O_WRONLY | O_CLOEXEC);
    bool written = fd >= 0 && fs_write_all(fd, text, strlen(text));

    if (fd >= 0)
        close(fd);
    free(path);
    return written;
}

char *kernel_text_line(char *text, const char *start)
{
    for (char *line; (line = strsep(&text, "\n"));)
        if (strncmp(line, start, strlen(start)) == 0)
            return line + strlen(start);
    return NULL;
}

/* The second field is the command's name, which may hold spaces and brackets. */
char *kernel_process_stat(arena_t *arena, const char *folder, process_stat_t from)
{
    char *fields = strrchr(kernel_file_read(arena, folder, "stat"), ')');

    for (unsigned field = 2; field < from; field++)
        strsep(&fields, " ");
    return fields ?: "";
}

char *kernel_boot_id(arena_t *arena)
{
    return kernel_file_read(arena, "/proc/sys/kernel/random", "boot_id");
}

int64_t kernel_ticks_time(int64_t ticks)
{
    return ticks * (SECOND / sysconf(_SC_CLK_TCK));
}
