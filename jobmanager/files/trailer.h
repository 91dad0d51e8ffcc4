/* What follows the bytes of a stored stream in its file: the nodes of their Merkle tree, their
 * size, checksum and digest, and a hash of those and the file's path. So any piece can be checked,
 * and a file that is cut short, or stands in another's place, shows. Failures leave their cause in
 * errno. */
#pragma once

#include "common/files/leaves.h"

typedef struct {
    uint64_t size;
    digest_t digest;
    uint64_t checksum; /* common/files/file_checksum.h; 0 unless it was taken from a local file */
} trailer_t;

/* Appends it to a file that holds just the digester's bytes. Destroys the digester. */
bool trailer_write(int fd, const char *path, digester_t **digester);

bool trailer_write_tree(int fd, const char *path, const trailer_t *trailer,
                        const merkle_tree_t *tree);

/* The same after hashing the file's first `size` bytes, and dropping any others. */
bool trailer_make(int fd, const char *path, uint64_t size);

/* An empty file of this name says that `path` is meant to be a second name of the stream with that
 * trailer. To free(). */
char *trailer_permit_path(const char *path, const trailer_t *trailer);
#define TRAILER_PERMIT_SIGN '+'

/* Makes that file. */
bool trailer_allow(const char *path, const trailer_t *trailer);

/* EBADMSG if it is not whole. */
bool trailer_read(int fd, const char *path, trailer_t *trailer);

/* EBADMSG if they do not give its digest. They are to free even then. */
bool trailer_read_leaves(int fd, const char *path, leaves_t *leaves);

bool trailer_prove(int fd, const trailer_t *trailer, uint64_t piece, merkle_proof_t *proof);

/* Reads all of the file. EBADMSG if any of it is wrong. */
bool trailer_verify(int fd, const char *path);
