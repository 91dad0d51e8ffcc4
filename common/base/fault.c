#include "common/base/fault.h"

#include <stdio.h>
#include <string.h>

void fault_record(fault_t *fault, fault_kind_t kind, const char *format, ...)
{
    char text[sizeof fault->text];
    va_list values;

    va_start(values, format);
    vsnprintf(text, sizeof text, format, values);
    va_end(values);
    fault->kind = kind;
    memcpy(fault->text, text, strlen(text) + 1);
}
