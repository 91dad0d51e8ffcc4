#include "client/lib/submit/spool.h"

#include "client/lib/connection/error.h"
#include "common/base/fs.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

static const char *temporary_folder(void)
{
    const char *folder = getenv("TMPDIR");

    return folder && *folder ? folder : "/tmp";
}

static FILE *file_open_unnamed(void)
{
    char *path = mem_format("%s/jm-items-XXXXXX", temporary_folder());
    int fd = mkostemp(path, O_CLOEXEC);

    if (fd >= 0)
        unlink(path);
    free(path);
    return fd >= 0 ? fdopen(fd, "r+") : NULL;
}

static uint64_t page_start(const spool_t *spool, size_t index)
{
    return index ? spool->ends.at[index - 1] : 0;
}

static bool page_store(spool_t *spool)
{
    Pb__Items items = page_view(&spool->last);
    uint64_t start = page_start(spool, spool->ends.count);
    bytes_t bytes = {0};

    wire_encode(&items, &bytes);

    bool stored = (spool->file || (spool->file = file_open_unnamed())) &&
                  lseek(fileno(spool->file), (off_t)start, SEEK_SET) >= 0 &&
                  fs_write_all(fileno(spool->file), bytes.at, bytes.count);

    if (stored) {
        VECTOR_PUSH(spool->ends, start + bytes.count);
        page_reset(&spool->last);
    } else {
        fault_record(error_fault(), FAULT_FAILED,
                     "cannot keep the list of tasks in '%s': %m; TMPDIR can name another folder",
                     temporary_folder());
    }
    free(bytes.at);
    return stored;
}

bool spool_add(spool_t *spool, const char *const *values, size_t count)
{
    page_t *page = &spool->last;

    if (page_full(page) && !page_store(spool))
        return false;
    page_add_row(page, values, count);
    spool->rows++;
    return true;
}

static bool items_each(const Pb__Items *items, spool_visitor_t *visit, void *context)
{
    const uint8_t *next = items->data.data ? items->data.data : (const uint8_t *)"";

    for (size_t i = 0; i < items->n_sizes; next += items->sizes[i++])
        if (!visit(context, (jm_bytes_t){next, items->sizes[i]}))
            return false;
    return true;
}

static const Pb__Items *page_load(const spool_t *spool, size_t index, arena_t *arena)
{
    size_t size = spool->ends.at[index] - page_start(spool, index);
    void *bytes = arena_alloc(arena, size);
    const Pb__Items *items = NULL;

    if (fs_read_at(fileno(spool->file), bytes, size, page_start(spool, index)))
        items = wire_decode_as(arena, &pb__items__descriptor, bytes, size);
    if (!items)
        fault_record(error_fault(), FAULT_FAILED, "cannot read the list of tasks back: %m");
    return items;
}

bool spool_each(const spool_t *spool, spool_visitor_t *visit, void *context)
{
    Pb__Items last = page_view(&spool->last);
    bool going = true;

    for (size_t i = 0; going && i < spool->ends.count; i++) {
        arena_t arena = {0};
        const Pb__Items *items = page_load(spool, i, &arena);

        going = items && items_each(items, visit, context);
        arena_clear(&arena);
    }
    return going && items_each(&last, visit, context);
}

void spool_free(spool_t *spool)
{
    if (spool->file)
        fclose(spool->file);
    free(spool->ends.at);
    page_free(&spool->last);
}
