/* What file_store.c, put.c and get.c share. Failures leave their cause in errno. */
#pragma once

#include "common/files/leaves_memo.h"
#include "common/files/patch.h"
#include "jobmanager/files/file_store.h"

#include <time.h>

#define READINGS_KEPT 61
#define TRUSTED_KEPT 1021

/* A file on its way in. It is hashed as it comes, so that finishing needs no second pass. */
typedef struct {
    char *path;           /* first, for the tree */
    digester_t *digester; /* of all that is in the file; NULL until that is known */
    uint64_t confirmed;   /* so many bytes have the digest that their sender gave */
    bool resumed;         /* some were hashed from the disk, and not as they came */
    unsigned restarts;
    digester_t *checker; /* of the stored copy that may spare the sending */
    ino_t checked_inode;
    digest_t patch; /* the one that `cursor` is in */
    patch_cursor_t cursor;
} part_t;

/* A large file's latest Get. Only a sole reader lets go of its pages, which others would need. */
typedef struct {
    ino_t inode;
    uint64_t next;
    bool shared;
} reading_t;

/* A blob that was lately written or read whole. */
typedef struct {
    ino_t inode;
    struct timespec changed;
    int64_t until;
} trusted_t;

struct file_store {
    uint64_t reserve;
    reading_t readings[READINGS_KEPT]; /* by inode */
    trusted_t trusted[TRUSTED_KEPT];   /* likewise */
    void *parts;
    leaves_memo_t leaves; /* of blobs, by digest */
};

typedef struct {
    file_store_t *file_store;
    arena_t *arena;
    stored_name_t name;
    char *path, *part;
    allowance_t *allowance;
} place_t;

part_t *part_find(const file_store_t *file_store, const char *path);
part_t *part_ensure(file_store_t *file_store, const char *path);

/* Deletes its bytes, keeping errno. */
void part_empty(part_t *part);

typedef enum {
    CHECK_LACKING,
    CHECK_UNFINISHED,
    CHECK_SOUND,
    CHECK_TRUSTED,
} check_t;

/* trust.c: reads the next stretch of the blob's copy at `path`, unless that is trusted. */
check_t blob_check(const place_t *place, part_t *part, const char *path, uint64_t size);

/* Call it once the job has a sound blob, since linking it changes its ctime. */
void blob_trust(const place_t *place, bool afresh);

/* Syncs the folder that has gained `path`, or else takes that name away again. */
bool file_store_name_keep(const char *path, const char *folder);

/* Makes it for good. */
bool file_store_folder_ensure(const char *path, const char *parent);

/* put.c: appends what is new, and files the part if it is finished. */
bool part_put(const place_t *place, part_t *part, const Pb__Put *put, Pb__Stored *stored);

/* patching.c: follows part_put for a Put that names an original. If anything goes wrong the reply
 * says that there is none, so the blob is sent whole. */
void part_patch(const place_t *place, part_t *part, const Pb__Put *put, Pb__Stored *stored);

/* Gives a Put that has steps the bytes that it stands for. */
bool put_follow_steps(const place_t *place, Pb__Put *put);

/* EINPROGRESS: it has yet to read more of a stored copy. */
bool file_store_put(const place_t *place, const Pb__Put *put, Pb__Stored *stored);

/* EINPROGRESS: it has yet to hash more of a blob whose leaves are wanted. */
bool file_store_get(const place_t *place, const Pb__Get *get, Pb__Chunk *chunk);
