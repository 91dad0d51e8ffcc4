/* The proof that a request comes from one attempt of one task. The manager gives each worker a
 * secret for each job, and the worker makes a proof from it for each attempt. */
#pragma once

#include "common/config/keys.h"

#include <stddef.h>

#define TICKET_PROOF_SIZE 16

typedef struct {
    uint8_t bytes[TICKET_PROOF_SIZE];
} ticket_proof_t;

/* One secret from another, for a purpose and two numbers. */
curve_key_t secret_derive(const curve_key_t *secret, char purpose, uint64_t a, uint64_t b);

ticket_proof_t ticket_prove(const curve_key_t *ticket_secret, uint32_t task, uint32_t attempt);
bool ticket_proof_holds(const curve_key_t *ticket_secret, uint32_t task, uint32_t attempt,
                        const uint8_t proof[TICKET_PROOF_SIZE]);

/* The same for any bytes. */
ticket_proof_t ticket_sign(const curve_key_t *secret, const void *bytes, size_t size);
bool ticket_signature_holds(const curve_key_t *secret, const void *bytes, size_t size,
                            const uint8_t proof[TICKET_PROOF_SIZE]);
