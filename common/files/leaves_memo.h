/* Remembers the leaves of the files that were lately asked for, so that each is read for them once
 * and not for each asker. A key stands for one content. */
#pragma once

#include "common/files/leaves.h"

/* Starts as all zeroes. */
typedef struct {
    void *files;
    size_t bytes;
} leaves_memo_t;

/* They last until the next call. NULL with errno, which is EINPROGRESS when it has hashed one
 * stretch of the file and must be called again. */
const leaves_t *leaves_memo_get(leaves_memo_t *self, const digest_t *key, int fd, uint64_t size);

/* Takes a digester that has been given all of the file. */
void leaves_memo_put(leaves_memo_t *self, const digest_t *key, digester_t **digester);

void leaves_memo_forget(leaves_memo_t *self, const digest_t *key);
void leaves_memo_clear(leaves_memo_t *self);
