/* A temporary folder to submit from: a template's files, with the caller's own copied over them. */
#pragma once

#include "client/lib/connection/error.h"

/* All zeroes is none. */
typedef struct {
    jm_t *jm;
    char *top, *directory;
} template_files_t;

/* Whether a value is the relative path of something in the current directory. */
bool template_files_names_one(const char *value);

bool template_files_unpack(template_files_t *self, jm_t *jm, jm_job_t job);
bool template_files_add(const template_files_t *self, const char *path);

/* Submits with the folder as the current directory, and goes back. */
bool template_files_submit(const template_files_t *self, const jm_scripts_t *scripts,
                           jm_dcr_jobs_t *jobs);
void template_files_remove(template_files_t *self);
