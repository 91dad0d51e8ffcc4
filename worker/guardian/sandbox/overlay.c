#include "worker/guardian/sandbox/overlay.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/xattr.h>
#include <unistd.h>

/* Without "volatile", each unmount would sync the whole disk. */
#define OPTIONS                                                                                    \
    "upperdir=" OVERLAY_UPPER ",workdir=" OVERLAY_WORK ",volatile,index=off,xino=off,"             \
    "lowerdir=" OVERLAY_LOWER

typedef struct {
    const char *options, *metacopy, *redirect;
} dialect_t;

static const dialect_t DIALECTS[] = {
    [OVERLAY_PRIVILEGED] = {OPTIONS ":" OVERLAY_DATA ",metacopy=on,redirect_dir=on",
                            "trusted.overlay.metacopy", "trusted.overlay.redirect"},
    [OVERLAY_UNPRIVILEGED] = {OPTIONS "::" OVERLAY_DATA ",userxattr", "user.overlay.metacopy",
                              "user.overlay.redirect"},
};

overlay_kind_t overlay_kind_for(int folder)
{
    const char *name = "trusted.jobmanager";

    return fsetxattr(folder, name, "", 0, 0) == 0 && fremovexattr(folder, name) == 0
               ? OVERLAY_PRIVILEGED
               : OVERLAY_UNPRIVILEGED;
}

bool overlay_mark_stub(overlay_kind_t kind, int fd, const char *name)
{
    char path[NAME_MAX + 2];
    int length = snprintf(path, sizeof path, "/%s", name);

    return fsetxattr(fd, DIALECTS[kind].metacopy, "", 0, 0) == 0 &&
           fsetxattr(fd, DIALECTS[kind].redirect, path, (size_t)length, 0) == 0;
}

typedef struct {
    overlay_kind_t kind;
    const char *layers, *at;
} request_t;

static int layers_mount(const void *context, fault_t *fault)
{
    const request_t *request = context;
    const char *at = request->at, *options = DIALECTS[request->kind].options;
    int top = -1;

    if (chdir(request->layers) != 0 ||
        mount("jobmanager", at, "overlay", MS_NOSUID | MS_NODEV, options) != 0 || chdir(at) != 0 ||
        mount(OVERLAY_TOP, at, NULL, MS_BIND, NULL) != 0 ||
        (top = open(at, O_RDONLY | O_CLOEXEC)) < 0)
        fault_record(fault, FAULT_FAILED, "cannot mount an overlay: %m%s",
                     request->kind == OVERLAY_UNPRIVILEGED ? "; without root that needs Linux 6.16"
                                                           : "");
    return top;
}

bool overlay_mount(namespace_t *self, overlay_kind_t kind, const char *layers, const char *at,
                   fault_t *fault)
{
    return namespace_make(self, NULL, layers_mount, &(request_t){kind, layers, at}, fault);
}
