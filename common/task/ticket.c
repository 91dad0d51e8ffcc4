#include "common/task/ticket.h"

#include <endian.h>
#include <sodium.h>
#include <string.h>

curve_key_t secret_derive(const curve_key_t *secret, char purpose, uint64_t a, uint64_t b)
{
    uint64_t words[] = {htole64((uint8_t)purpose), htole64(a), htole64(b)};
    curve_key_t derived;

    crypto_generichash(derived.bytes, KEY_SIZE, (const uint8_t *)words, sizeof words, secret->bytes,
                       KEY_SIZE);
    return derived;
}

ticket_proof_t ticket_prove(const curve_key_t *ticket_secret, uint32_t task, uint32_t attempt)
{
    curve_key_t derived = secret_derive(ticket_secret, 'a', task, attempt);
    ticket_proof_t proof;

    memcpy(proof.bytes, derived.bytes, sizeof proof.bytes);
    return proof;
}

bool ticket_proof_holds(const curve_key_t *ticket_secret, uint32_t task, uint32_t attempt,
                        const uint8_t proof[TICKET_PROOF_SIZE])
{
    ticket_proof_t right = ticket_prove(ticket_secret, task, attempt);

    return crypto_verify_16(right.bytes, proof) == 0;
}

ticket_proof_t ticket_sign(const curve_key_t *secret, const void *bytes, size_t size)
{
    ticket_proof_t proof;

    crypto_generichash(proof.bytes, sizeof proof.bytes, bytes, size, secret->bytes, KEY_SIZE);
    return proof;
}

bool ticket_signature_holds(const curve_key_t *secret, const void *bytes, size_t size,
                            const uint8_t proof[TICKET_PROOF_SIZE])
{
    ticket_proof_t right = ticket_sign(secret, bytes, size);

    return crypto_verify_16(right.bytes, proof) == 0;
}
