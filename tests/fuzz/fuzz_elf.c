#include <assert.h>
#include <string.h>

#include "agent/platform/elf.h"

int LLVMFuzzerTestOneInput(const unsigned char *bytes, size_t size);

int LLVMFuzzerTestOneInput(const unsigned char *bytes, size_t size)
{
    struct elf_link links[ELF_MAX_LINKS];
    size_t count = elf_read_links((const char *)bytes, size, links);
    for (size_t at = 0; at < count; at++) {
        assert(strlen(links[at].text) < size);
    }
    return 0;
}
