/* Reading libconfig files, and what settings.c and settings_file.c share. */
#pragma once

#include "common/config/settings.h"

struct config_t;

/* Parses what fs_read_file gave into an initialised `config`. Every number becomes a string,
 * and an outermost group a list of groups that have its members between them. */
bool settings_parse(const bytes_t *file, const char *path, struct config_t *config, fault_t *fault);

/* Sets a field from a text as a person typed it, or adds the text to a list. */
bool setting_assign(const setting_t *setting, void *values, arena_t *arena, const char *text,
                    fault_t *fault);

void setting_empty_list(const setting_t *setting, void *values);
