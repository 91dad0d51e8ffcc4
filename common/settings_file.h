/* What settings.c and settings_file.c share. */
#pragma once

#include "common/settings.h"

/* Sets a field from a text as a person typed it, or adds the text to a list. */
bool setting_assign(const setting_t *setting, void *values, arena_t *arena, const char *text,
                    fault_t *fault);

void setting_empty_list(const setting_t *setting, void *values);
