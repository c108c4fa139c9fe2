#include "agent/platform/elf.h"

#include <elf.h>
#include <string.h>

struct image {
    const char *bytes;
    size_t size;
    Elf64_Ehdr header;
};

static bool read_item(const struct image *image, uint64_t table, uint64_t index, void *item,
                      size_t item_size)
{
    bool fits = table <= image->size && index < (image->size - table) / item_size;
    if (fits) {
        memcpy(item, image->bytes + table + index * item_size, item_size);
    }
    return fits;
}

/* The first segment of a type; for PT_LOAD, the one that holds the address. */
static bool find_segment(const struct image *image, uint32_t type, uint64_t address,
                         Elf64_Phdr *segment)
{
    for (size_t at = 0; at < image->header.e_phnum &&
                        read_item(image, image->header.e_phoff, at, segment, sizeof *segment);
         at++) {
        if (segment->p_type == type &&
            (type != PT_LOAD || address - segment->p_vaddr < segment->p_filesz)) {
            return true;
        }
    }
    return false;
}

static bool read_entry(const struct image *image, const Elf64_Phdr *dynamic, size_t index,
                       Elf64_Dyn *entry)
{
    return read_item(image, dynamic->p_offset, index, entry, sizeof *entry) &&
           entry->d_tag != DT_NULL;
}

static bool find_texts(const struct image *image, const Elf64_Phdr *dynamic, uint64_t *offset)
{
    Elf64_Dyn entry;
    Elf64_Phdr segment;
    for (size_t at = 0; read_entry(image, dynamic, at, &entry); at++) {
        if (entry.d_tag == DT_STRTAB) {
            bool found = find_segment(image, PT_LOAD, entry.d_un.d_ptr, &segment);
            *offset = found ? segment.p_offset + entry.d_un.d_ptr - segment.p_vaddr : 0;
            return found;
        }
    }
    return false;
}

size_t elf_read_links(const char *bytes, size_t size, struct elf_link *links)
{
    static const char MAGIC[] = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB};
    struct image image = {.bytes = bytes, .size = size};
    Elf64_Phdr dynamic;
    uint64_t texts = 0;
    if (!read_item(&image, 0, 0, &image.header, sizeof image.header) ||
        memcmp(bytes, MAGIC, sizeof MAGIC) != 0 || !find_segment(&image, PT_DYNAMIC, 0, &dynamic) ||
        !find_texts(&image, &dynamic, &texts)) {
        return 0;
    }
    size_t count = 0;
    Elf64_Dyn entry;
    for (size_t at = 0; count < ELF_MAX_LINKS && read_entry(&image, &dynamic, at, &entry); at++) {
        bool is_search_path = entry.d_tag == DT_RPATH || entry.d_tag == DT_RUNPATH;
        uint64_t start = texts + entry.d_un.d_val;
        if (is_search_path || entry.d_tag == DT_NEEDED) {
            if (start >= size || !memchr(bytes + start, '\0', size - start)) {
                return 0;
            }
            links[count++] = (struct elf_link){is_search_path, bytes + start};
        }
    }
    return count;
}
