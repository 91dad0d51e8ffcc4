/* What the programs say on stderr, and how they end. Results go to stdout, and nothing else. */
#pragma once

#include "client/lib/jm.h"
#include "common/base/arena.h"
#include "common/base/fault.h"
#include "common/base/text.h"

void console_start(const char *program);

/* The status to exit with: `status`, unless stdout could not be written. */
int console_finish(int status);

/* One line, after the program's name. Control characters are shown, never sent. */
void console_say(const char *format, ...) PRINTF_LIKE(1, 2);

/* What each line begins with from now on, such as a place in a file; NULL for nothing. */
void console_set_context(const char *context);

/* Says it, and exits. */
_Noreturn void console_fail(jm_status_t status, const char *format, ...) PRINTF_LIKE(2, 3);
_Noreturn void console_fail_with(const fault_t *fault);

/* Exits with libjm's error, unless the call succeeded. */
void must(jm_status_t status);

/* A line of results on stdout, as safe as console_say. */
void console_print(const char *format, ...) PRINTF_LIKE(1, 2);

/* The same on a terminal. A file or pipe gets the very bytes, so that a shell can run them. */
void console_print_command(const char *line);

/* The columns of that terminal, or 0 if it is none. */
size_t console_width(int fd);

/* A line at the foot of the terminal, which stays until anything else is written. */
bool console_has_status(void);
void console_show_status(const char *line);
void console_hide_status(void);

/* After bytes were written to the terminal some other way: whether they ended their line. */
void console_note_line_end(bool ended);

/* From here on SIGINT and SIGTERM end libjm's calls, not the process. A second SIGINT ends that. */
void console_catch_interrupts(void);

/* The same for SIGHUP, unless it is ignored, as under nohup. */
void console_catch_hangup(void);
bool console_interrupted(void);
void console_forget_interrupt(void);

/* For libjm: interrupts as above, and its notices on stderr. */
extern const jm_hooks_t CONSOLE_HOOKS;

/* Those, and the progress of transfers. */
void console_set_hooks(jm_t *jm, bool quiet);
