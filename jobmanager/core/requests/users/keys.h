/* Requests about single keys. An admin sees and revokes any, and a user their own. */
#pragma once

#include "jobmanager/core/requests/request.h"

void key_note_use(core_t *core, const request_t *request);
void on_list_keys(core_t *core, const request_t *request);
void on_revoke_key(core_t *core, const request_t *request);
