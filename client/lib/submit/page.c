#include "client/lib/submit/page.h"

#include "common/base/limits.h"

#include <stdlib.h>
#include <string.h>

/* Well under PAGE_BYTES, so that one crosses a slow network within SILENCE_LIMIT. */
#define FULL_BYTES (512 * KIB)

void page_add(page_t *page, const jm_bytes_t *parts, size_t count)
{
    size_t start = page->data.count;

    for (size_t i = 0; i < count; i++)
        bytes_append(&page->data, parts[i].data, parts[i].size);
    VECTOR_PUSH(page->sizes, (uint32_t)(page->data.count - start));
}

void page_add_blob(page_t *page, const digest_t *digest)
{
    VECTOR_PUSH(page->in_blob, (uint32_t)page->sizes.count);
    page_add(page, &(jm_bytes_t){digest->bytes, DIGEST_SIZE}, 1);
}

void page_add_row(page_t *page, const char *const *values, size_t count)
{
    size_t start = page->data.count;

    for (size_t i = 0; i < count; i++)
        bytes_append(&page->data, values[i], strlen(values[i]) + (i + 1 < count));
    VECTOR_PUSH(page->sizes, (uint32_t)(page->data.count - start));
}

bool page_full(const page_t *page)
{
    return page->sizes.count >= PAGE_TASKS || page->data.count >= FULL_BYTES;
}

Pb__Items page_view(const page_t *page)
{
    Pb__Items items = PB__ITEMS__INIT;

    items.n_sizes = page->sizes.count;
    items.sizes = page->sizes.at;
    items.n_in_blob = page->in_blob.count;
    items.in_blob = page->in_blob.at;
    items.data = (ProtobufCBinaryData){page->data.count, page->data.at};
    return items;
}

void page_reset(page_t *page)
{
    page->sizes.count = page->in_blob.count = page->data.count = 0;
}

void page_free(page_t *page)
{
    free(page->sizes.at);
    free(page->in_blob.at);
    free(page->data.at);
}
