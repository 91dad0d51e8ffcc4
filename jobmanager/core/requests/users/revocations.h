/* Revokes keys, and keeps a restore from readmitting those revoked after its backup. */
#pragma once

#include "jobmanager/core/requests/request.h"

#define REVOKED_FORMAT "%s has revoked this key: ask its admin for a new invitation"

bool key_is_unconfirmed(const core_t *core, const key_row_t *key);

/* NULL unless that request has to wait until the keys are confirmed. */
const Pb__Message *refusal_for_unconfirmed(core_t *core, const Pb__Message *of,
                                           const key_row_t *key);

/* After keys were revoked: tells the workers, and expels those whose keys they were. */
void revocations_enforce(core_t *core);

/* With the tokens that it made, and the workers that it started for its user. */
void key_revoke_alone(core_t *core, const known_key_t *key);

char *revoked_text(core_t *core);
void user_revoke(core_t *core, user_t *user, bool only_unconfirmed);
bool revocations_apply(core_t *core, ProtobufCBinaryData list);
bool keys_find_unconfirmed(core_t *core);
void keys_confirm(core_t *core, const char *by);

/* Before a Hello is taken; false if its own key turns out to be revoked. And once it has been. */
bool revocations_hear(core_t *core, const request_t *request);

void revocations_on_session(core_t *core, worker_t *worker);
