/* The items of consecutive tasks, gathered for one message. All zeroes is an empty page. */
#pragma once

#include "client/lib/jm.h"
#include "common/base/wire.h"
#include "common/files/digest.h"

typedef struct {
    VECTOR(uint32_t) sizes, in_blob;
    bytes_t data;
} page_t;

/* One item: the parts, joined. */
void page_add(page_t *page, const jm_bytes_t *parts, size_t count);

/* One past ITEM_LIMIT, which the job has as that blob. */
void page_add_blob(page_t *page, const digest_t *digest);

/* A command's item: its values, with a NUL between them. */
void page_add_row(page_t *page, const char *const *values, size_t count);
bool page_full(const page_t *page);

/* Points into the page. */
Pb__Items page_view(const page_t *page);
void page_reset(page_t *page);
void page_free(page_t *page);
