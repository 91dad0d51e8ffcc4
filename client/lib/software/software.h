/* The software on this machine that a job runs with. docs/software.md has the rules. */
#pragma once

#include "client/lib/attach/known_digests.h"
#include "common/base/wire.h"
#include "proto/files.pb-c.h"

#include <sys/stat.h>

/* Says which of the things in it travel. */
typedef enum {
    SOFTWARE_WHOLE,
    SOFTWARE_VENV,
    SOFTWARE_PREFIX, /* a conda environment, or a Python that is not the system's */
    SOFTWARE_STANDARD_LIBRARY,
    SOFTWARE_SOURCES, /* on Python's path, but perhaps a whole project with its data */
    SOFTWARE_SCRIPT,  /* only the job's program */
} software_kind_t;

typedef struct {
    const char *path, *real; /* as it is named, and without links */
    software_kind_t kind;
} software_folder_t;

/* A folder, a link, or up to SOFTWARE_PIECE_LIMIT bytes of a file. */
typedef struct {
    Pb__FileEntry entry;
    const char *source;
    digest_key_t version; /* of the source, when it was listed */
} software_piece_t;

typedef VECTOR(software_piece_t) software_pieces_t;

/* Starts as all zeroes but for the first three. Paths are absolute, and NULL for none. */
typedef struct {
    arena_t *arena;
    char *const *variables; /* the job's, up to a NULL */
    bool is_runner;

    VECTOR(software_folder_t) folders;
    const char *program;  /* the job's, if it is in one of the folders */
    const char *compiled; /* the job's program, if it is an attached binary */
    const char *python, *python_real;
    const char *user_base; /* of its user's own site-packages */
    bool reads_user_site;
    VECTOR(char *) sites, packages; /* the system's */
} software_t;

void software_free(software_t *self);

/* A variable of the job's, or "". */
const char *software_variable(const software_t *self, const char *name);

/* Does nothing if there is no such folder, or it has been added. */
void software_add_folder(software_t *self, const char *path, software_kind_t kind);

/* The innermost of the folders that this path without links is in, or NULL. */
const software_folder_t *software_folder_of(const software_t *self, const char *real);

/* Helpers for paths, whose results are in the arena. */
char *software_absolute(const software_t *self, const char *path);
char *software_real(const software_t *self, const char *path);
char *software_parent(const software_t *self, const char *path);
bool software_has(const software_t *self, const char *folder, const char *name);

/* A small file's text, or "". */
char *software_text(const software_t *self, const char *path);

/* Whether that path without links is the user's home folder, or above it. */
bool software_holds_home(const software_t *self, const char *real);

/* Whether the system's packages own that place. */
bool software_is_systems(const char *real);

Pb__FileStamp *software_stamp(const software_t *self, const char *path);
