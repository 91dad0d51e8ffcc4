#include "client/lib/attach/architecture.h"

#include "common/base/mem.h"

#include <elf.h>
#include <endian.h>
#include <fcntl.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

#ifndef EM_LOONGARCH /* before glibc 2.36 */
#define EM_LOONGARCH 258
#endif

/* 32-bit binaries are left out: machines of several names run each of them. */
static const struct {
    uint16_t machine;
    unsigned char byte_order;
    const char *name;
} MACHINES[] = {
    {EM_X86_64, ELFDATA2LSB, "x86_64"},         {EM_AARCH64, ELFDATA2LSB, "aarch64"},
    {EM_PPC64, ELFDATA2LSB, "ppc64le"},         {EM_PPC64, ELFDATA2MSB, "ppc64"},
    {EM_RISCV, ELFDATA2LSB, "riscv64"},         {EM_S390, ELFDATA2MSB, "s390x"},
    {EM_LOONGARCH, ELFDATA2LSB, "loongarch64"},
};

const char *architecture_of_program(const char *path)
{
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    Elf64_Ehdr header;
    bool is_binary = fd >= 0 && read(fd, &header, sizeof header) == sizeof header &&
                     memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 &&
                     header.e_ident[EI_CLASS] == ELFCLASS64;

    if (fd >= 0)
        close(fd);
    for (size_t i = 0; is_binary && i < COUNT_OF(MACHINES); i++) {
        bool is_little = MACHINES[i].byte_order == ELFDATA2LSB;

        if (header.e_ident[EI_DATA] == MACHINES[i].byte_order &&
            (is_little ? le16toh(header.e_machine) : be16toh(header.e_machine)) ==
                MACHINES[i].machine)
            return MACHINES[i].name;
    }
    return NULL;
}
