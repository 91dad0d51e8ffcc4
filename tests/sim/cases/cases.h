#pragma once

typedef struct {
    const char *name;
    void (*run)(void);
} case_t;

/* Each list ends with an empty one. */
extern const case_t LOCALITY_CASES[], SIBLING_CASES[], RETRY_CASES[];
