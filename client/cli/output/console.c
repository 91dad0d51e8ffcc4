#include "client/cli/output/console.h"

#include "common/base/text.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define ERASE_LINE "\r\033[K"
#define USUAL_WIDTH 80

static const char *program_name = "jm";
static const char *line_context;
static bool stdout_is_terminal, status_shown, inside_line;
static volatile sig_atomic_t interrupted;

void console_start(const char *program)
{
    program_name = program;
    /* If it were inherited as ignored, no child would leave an exit status. */
    signal(SIGCHLD, SIG_DFL);
    /* A socket must not take the number of a closed stream. Opened the wrong way, these still fail
     * when used. */
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", fd ? O_RDONLY : O_WRONLY) < 0)
            exit(JM_FAILED);
    stdout_is_terminal = isatty(STDOUT_FILENO);
}

int console_finish(int status)
{
    console_hide_status();
    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    console_say("cannot write to standard output: %m");
    return status ? status : JM_FAILED;
}

void console_set_context(const char *context)
{
    line_context = context;
}

PRINTF_LIKE(3, 0)
static void write_line(FILE *to, const char *speaker, const char *format, va_list values)
{
    arena_t arena = {0};
    char *text = mem_vformat(format, values);
    const char *line =
        to == stderr && line_context ? arena_format(&arena, "%s: %s", line_context, text) : text;

    console_hide_status();
    if (to == stderr)
        fflush(stdout);
    fprintf(to, "%s%s%s%s\n", to == stderr && inside_line ? "\n" : "", speaker,
            *speaker ? ": " : "", text_for_terminal(&arena, line, strlen(line)));
    inside_line = false;
    arena_clear(&arena);
    free(text);
}

void console_say(const char *format, ...)
{
    va_list values;

    va_start(values, format);
    write_line(stderr, program_name, format, values);
    va_end(values);
}

void console_print(const char *format, ...)
{
    va_list values;

    va_start(values, format);
    write_line(stdout, "", format, values);
    va_end(values);
}

void console_print_command(const char *line)
{
    if (stdout_is_terminal)
        console_print("%s", line);
    else
        puts(line);
}

void console_fail(jm_status_t status, const char *format, ...)
{
    va_list values;

    va_start(values, format);
    write_line(stderr, program_name, format, values);
    va_end(values);
    exit((int)status);
}

void console_fail_with(const fault_t *fault)
{
    console_fail((jm_status_t)fault->kind, "%s", fault->text);
}

void must(jm_status_t status)
{
    if (status != JM_OK)
        console_fail(status, "%s", jm_error());
}

size_t console_width(int fd)
{
    struct winsize size;

    if (ioctl(fd, TIOCGWINSZ, &size) < 0)
        return 0;
    return size.ws_col ? size.ws_col : USUAL_WIDTH;
}

void console_show_status(const char *line)
{
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    size_t width = console_width(STDERR_FILENO);

    if (inside_line || width == 0 || (foreground > 0 && foreground != getpgrp()))
        return;

    arena_t arena = {0};
    const char *shown = text_for_terminal(&arena, line, strlen(line));

    /* Short of the last column, where some terminals wrap at once. */
    fprintf(stderr, "\r%.*s\033[K\r", (int)text_fit(shown, width - 1), shown);
    arena_clear(&arena);
    status_shown = true;
}

void console_hide_status(void)
{
    if (status_shown)
        fputs(ERASE_LINE, stderr);
    status_shown = false;
}

void console_note_line_end(bool ended)
{
    inside_line = !ended;
}

static void on_interrupt(int signal_number)
{
    (void)signal_number;
    interrupted = 1;
}

void console_catch_interrupts(void)
{
    struct sigaction once = {.sa_handler = on_interrupt, .sa_flags = SA_RESETHAND};
    /* Not once: timeout(1) sends its signal twice. */
    struct sigaction always = {.sa_handler = on_interrupt};

    sigaction(SIGINT, &once, NULL);
    sigaction(SIGTERM, &always, NULL);
}

void console_catch_hangup(void)
{
    if (signal(SIGHUP, SIG_IGN) != SIG_IGN)
        sigaction(SIGHUP, &(struct sigaction){.sa_handler = on_interrupt}, NULL);
}

bool console_interrupted(void)
{
    return interrupted;
}

void console_forget_interrupt(void)
{
    interrupted = 0;
}

static bool hook_interrupted(void *context)
{
    (void)context;
    return interrupted;
}

static void hook_notice(void *context, const char *text)
{
    (void)context;
    console_say("%s", text);
}

static void hook_progress(void *context, const char *line)
{
    (void)context;
    if (line)
        console_show_status(line);
    else
        console_hide_status();
}

bool console_has_status(void)
{
    return isatty(STDERR_FILENO) && strcmp(getenv("TERM") ?: "", "dumb") != 0;
}

static void hook_no_progress(void *context, const char *line)
{
    (void)context;
    (void)line;
}

void console_set_hooks(jm_t *jm, bool quiet)
{
    jm_set_hooks(jm, &CONSOLE_HOOKS);
    if (quiet || console_has_status())
        jm_set_progress_hook(jm, quiet ? hook_no_progress : hook_progress);
}

const jm_hooks_t CONSOLE_HOOKS = {.interrupted = hook_interrupted, .notice = hook_notice};
