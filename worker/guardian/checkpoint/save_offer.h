#pragma once

#include "worker/guardian/checkpoint/save_file.h"

/* Hands the save to workerd, with the steps that make it from `stored`, which the manager has and
 * may be NULL. */
void save_offer(save_file_t *save, save_file_t *stored, const set_place_t *place);
