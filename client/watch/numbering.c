#include "client/watch/numbering.h"

size_t numbering_get(json_t *numbers, const char *name)
{
    const json_t *known = json_object_get(numbers, name);
    size_t number = known ? (size_t)json_integer_value(known) : json_object_size(numbers);

    if (!known)
        json_object_set_new_nocheck(numbers, name, json_integer((json_int_t)number));
    return number;
}
