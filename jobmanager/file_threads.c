/* The file store has several threads, so that files are hashed side by side and the filesystem can
 * make one commit of their syncs. All work on one file goes to one thread, and so keeps its order.
 */
#include "jobmanager/manager.h"

/* A job's tasks end in about their order, so they take the threads in turn. */
size_t file_thread_of(const stored_name_t *name)
{
    return (name->task ? name->folder.key.bytes[0] + name->task : name->digest.bytes[0]) %
           FILE_THREADS;
}

void file_thread_post(manager_t *manager, const stored_name_t *name, io_request_t *io_request)
{
    io_thread_post(manager->io_threads[IO_THREAD_FILES + file_thread_of(name)], io_request);
}
