/* Finds from an interpreter's files, without running it, where it would import from. */
#pragma once

#include "client/lib/software/software.h"

/* Whether the file's name is python, python3, python3.12 or the like. */
bool python_is_named(const char *path);

/* Adds its environment, the Python that this was made from, the user's own site-packages, and
 * editable installs. Of the system's packages it notes the versions. */
void python_add(software_t *self, const char *interpreter);
