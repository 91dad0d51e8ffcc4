/* The packages that are installed in Python's folders, by their .dist-info and .egg-info. */
#pragma once

#include "common/base/arena.h"

/* Each is "NAME VERSION". free(at) releases it. */
typedef VECTOR(char *) python_packages_t;

/* Adds those of one folder, unless the name is there already, since the first is imported. */
void python_packages_add(python_packages_t *self, arena_t *arena, const char *site);

/* The one with the same name as `package`, or NULL. */
const char *python_packages_find(const python_packages_t *self, const char *package);
