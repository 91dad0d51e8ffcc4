/* Requests about users and their keys. */
#pragma once

#include "jobmanager/core/requests/request.h"

bool admin_admit(core_t *core, const char *name, const curve_key_t *key);
void on_invite(core_t *core, const request_t *request);
void on_join(core_t *core, const request_t *request);
void on_list_users(core_t *core, const request_t *request);
void on_revoke(core_t *core, const request_t *request);
void on_list_usage(core_t *core, const request_t *request);
