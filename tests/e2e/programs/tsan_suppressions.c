/* Linked into everything that `make test-threads` builds, since tasks get no TSAN_OPTIONS.
 *
 * libzmq is not built with ThreadSanitizer, which sees its calls of malloc and memcpy but not the
 * atomics that order them. Its thread also decrypts each message with libsodium's memmove, and then
 * hands it to its reader. Only the calls that those two libraries themselves make are left out. */
__attribute__((visibility("default"))) const char *
suppressions(void) __asm__("__tsan_default_suppressions");

const char *suppressions(void)
{
    return "called_from_lib:libzmq.so.5\ncalled_from_lib:libsodium.so.23\n";
}
