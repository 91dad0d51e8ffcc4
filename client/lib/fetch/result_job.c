#include "client/lib/fetch/target.h"
#include "client/lib/jm.h"

jm_job_t jm_result_job(const char *path)
{
    target_t target = {0};
    struct stat status;
    mark_t mark;

    if (!target_open(&target, path[0] == '/' ? "/" : "."))
        return 0;

    bool found = target_stat(&target, path, &status) && mark_read(&target, path, &status, &mark);

    target_close(&target);
    return found ? mark.job : 0;
}
