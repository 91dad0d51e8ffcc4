/* A temporary folder to submit from: a template's files, with the caller's own copied over them.
 * There is one at a time, and it is removed however the program exits. */
#pragma once

#include "client/cli/call.h"

/* Whether a value is the relative path of something in the current directory. */
bool template_files_names_one(const char *value);

void template_files_unpack(jm_t *jm, jm_job_t job);
void template_files_add(const char *path);
void template_files_enter(void);

/* Goes back to where the program was, and removes the folder. */
void template_files_leave(void);
