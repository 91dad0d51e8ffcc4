#include "common/base/log.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define RECENT_FAULTS 8
#define RECENT_LINES 200
#define LINE_SIZE 1024

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static char recent[RECENT_FAULTS][LINE_SIZE + 32];
static char *lines[RECENT_LINES];
static unsigned long fault_total, line_total;

/* The variable alone proves nothing: a desktop's terminal passes its own on to every program. */
static bool stderr_is_journal(void)
{
    const char *journal = getenv("JOURNAL_STREAM");
    struct stat status;
    char own[64];

    if (!journal || fstat(STDERR_FILENO, &status) != 0)
        return false;
    snprintf(own, sizeof own, "%ju:%ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
    return strcmp(journal, own) == 0;
}

PRINTF_LIKE(2, 0) static void log_line(bool is_fault, const char *format, va_list values)
{
    char text[LINE_SIZE];
    char stamp[24];
    time_t now = time(NULL);
    struct tm local;

    vsnprintf(text, sizeof text, format, values);
    for (char *c = text; *c; c++)
        if ((unsigned char)*c < ' ' || *c == '\x7f')
            *c = '?';
    strftime(stamp, sizeof stamp, "%F %T", localtime_r(&now, &local));

    pthread_mutex_lock(&lock);
    if (is_fault)
        snprintf(recent[fault_total++ % RECENT_FAULTS], sizeof recent[0], "%s %s", stamp, text);
    free(lines[line_total % RECENT_LINES]);
    lines[line_total++ % RECENT_LINES] = mem_format("%s %s", stamp, text);
    if (stderr_is_journal()) /* the journal stamps lines, and reads a priority */
        fprintf(stderr, "<%d>%s\n", is_fault ? 4 : 6, text);
    else
        fprintf(stderr, "%s %s\n", stamp, text);
    pthread_mutex_unlock(&lock);
}

void log_info(const char *format, ...)
{
    va_list values;

    va_start(values, format);
    log_line(false, format, values);
    va_end(values);
}

void log_fault(const char *format, ...)
{
    va_list values;

    va_start(values, format);
    log_line(true, format, values);
    va_end(values);
}

char **log_recent_faults(arena_t *arena, size_t *count)
{
    char **faults = arena_alloc(arena, RECENT_FAULTS * sizeof *faults);

    pthread_mutex_lock(&lock);
    *count = MIN(fault_total, RECENT_FAULTS);
    for (size_t i = 0; i < *count; i++)
        faults[i] = arena_string(arena, recent[(fault_total - *count + i) % RECENT_FAULTS]);
    pthread_mutex_unlock(&lock);
    return faults;
}

char **log_lines_after(arena_t *arena, unsigned long *seen, size_t *count)
{
    pthread_mutex_lock(&lock);
    *count = MIN(line_total - *seen, RECENT_LINES);
    *seen = line_total;

    char **copies = *count ? arena_alloc(arena, *count * sizeof *copies) : NULL;

    for (size_t i = 0; i < *count; i++)
        copies[i] = arena_string(arena, lines[(line_total - *count + i) % RECENT_LINES]);
    pthread_mutex_unlock(&lock);
    return copies;
}

unsigned long log_fault_total(void)
{
    pthread_mutex_lock(&lock);
    unsigned long total = fault_total;
    pthread_mutex_unlock(&lock);
    return total;
}
