/* A container image on the submitter's machine. It is unpacked there, under the user's own account,
 * so that no worker has to read an archive; its files then travel as any software does. */
#pragma once

#include "client/lib/software/software.h"

typedef VECTOR(const char *) image_texts_t;

/* Starts as {arena, path}, with `lock` -1. */
typedef struct {
    arena_t *arena;
    const char *path;        /* without links */
    const char *store;       /* the folder of the user's cache that it is unpacked in */
    bool is_unpacked;        /* from an earlier job */
    image_texts_t layers;    /* folders, the lowest first */
    image_texts_t variables; /* NAME=VALUE */
    int lock;
} image_t;

/* unpack.c */

bool image_open(image_t *self);
void image_close(image_t *self);

/* tools.c */

/* As its only layer. */
bool image_unsquash(image_t *self, int64_t offset);

/* Into the store's folder of that name, which it gives; NULL for an error. */
const char *image_untar(const image_t *self, const char *archive, const char *name);

bool image_refuse(const image_t *self, const char *format, ...) PRINTF_LIKE(2, 3);

/* oci.c */

/* Whether the folder is as `docker save` or an OCI image layout has it. */
bool oci_is_layout(const char *folder);
bool oci_read(image_t *self, const char *folder);

/* sif.c */

/* Where the root file system starts in an Apptainer or SquashFS file: -1 if it is neither, and -2
 * if it has none that can be read. */
int64_t sif_root_offset(const char *path);

/* layers.c: lists what is left of the layers when each lies over the last */
bool layers_walk(const image_t *image, software_pieces_t *pieces);
