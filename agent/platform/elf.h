/* What a 64-bit little-endian ELF file asks of the dynamic loader. Safe on any bytes. */
#ifndef AGENT_PLATFORM_ELF_H
#define AGENT_PLATFORM_ELF_H

#include <stdbool.h>
#include <stddef.h>

enum {
    ELF_MAX_LINKS = 1024
};

struct elf_link {
    bool is_search_path; /* Folders joined by colons; otherwise a library's name or path. */
    const char *text;    /* Within the bytes. */
};

/* Fills up to ELF_MAX_LINKS and gives their number; 0 for any other kind of file. */
size_t elf_read_links(const char *bytes, size_t size, struct elf_link *links);

#endif
