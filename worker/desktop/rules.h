/* When a desktop runs tasks, and when it gives way to its owner. */
#pragma once

#include "common/config/settings.h"

typedef struct {
    setting_texts_t hours;
    bool yield;
    int64_t yield_resume, yield_move;
    uint64_t yield_load;
} desktop_rules_t;
