/* Times, sizes and counts as people type and read them. */
#pragma once

#include "common/base/fault.h"

#include <stdint.h>

/* "90s", "1.5h", "1h30m", "200ms", "2 days", "1:30:00"; a bare number is seconds. */
bool units_parse_duration(const char *text, int64_t *microseconds, fault_t *fault);

/* "512M", "8G", "1.5 GiB", in powers of 1024; a bare number is bytes. */
bool units_parse_size(const char *text, uint64_t *bytes, fault_t *fault);

bool units_parse_count(const char *text, uint64_t least, uint64_t most, uint64_t *count,
                       fault_t *fault);

typedef struct {
    char text[32];
} units_text_t;

units_text_t units_duration(int64_t microseconds);
units_text_t units_size(uint64_t bytes);
