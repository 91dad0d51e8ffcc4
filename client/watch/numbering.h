/* Numbers for names, in a JSON object that serves as a hash table. */
#pragma once

#include <jansson.h>

/* Names count from 0 as they are first met. They may be any bytes. */
size_t numbering_get(json_t *numbers, const char *name);
