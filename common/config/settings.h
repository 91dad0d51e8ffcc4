/* A daemon's settings, from a libconfig file and from flags, against one table. */
#pragma once

#include "common/base/arena.h"
#include "common/base/fault.h"

#include <stdint.h>

typedef enum {
    SETTING_TEXT,     /* char *, in the arena */
    SETTING_TEXTS,    /* setting_texts_t: a list, or a flag that may be repeated */
    SETTING_BOOL,     /* bool */
    SETTING_COUNT,    /* uint64_t */
    SETTING_DURATION, /* int64_t */
    SETTING_SIZE,     /* uint64_t */
} setting_type_t;

typedef struct {
    char **at;
    size_t count;
} setting_texts_t;

/* A table ends with a NULL key. */
typedef struct {
    const char *key; /* its flag is --key, with dashes for underscores */
    setting_type_t type;
    size_t offset;          /* of its field, which holds the default */
    uint64_t least, most;   /* for numbers; `most` 0 is no bound */
    const char *value_name; /* for --help */
    const char *help;
    bool flag_only;                                  /* not for files, and never shown */
    bool (*check)(const char *text, fault_t *fault); /* of each text; may be NULL */
} setting_t;

/* An unknown key or a wrong value is an error that names the file and line. */
bool settings_read_file(const setting_t *table, void *values, arena_t *arena, const char *path,
                        fault_t *fault);

typedef struct {
    const char *program, *summary;
    const char *default_file; /* read if it exists, unless --config or --state is given */
    const setting_t *table;
} settings_program_t;

/* Reads the file and then the flags, which beat it. Exits after --help, --version or
 * --check-config. Prints an error and exits with status 2; but with `wrong`, a daemon that was to
 * start gets false for an error in the file or a value, and the settings that could be read. */
bool settings_load(const settings_program_t *program, void *values, arena_t *arena, int argc,
                   char **argv, fault_t *wrong);

/* The same again for a reload: never exits or prints. */
bool settings_reload(const settings_program_t *program, void *values, arena_t *arena, int argc,
                     char **argv, fault_t *fault);

/* "key = value" for each, in the arena. */
char **settings_describe(const setting_t *table, const void *values, arena_t *arena, size_t *count);
