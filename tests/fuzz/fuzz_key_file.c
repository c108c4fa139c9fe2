#include "common/key.h"

int LLVMFuzzerTestOneInput(const unsigned char *bytes, size_t size);

int LLVMFuzzerTestOneInput(const unsigned char *bytes, size_t size)
{
    key_file_parse((const char *)bytes, size, &(struct key_file){0}, &(struct error){0});
    return 0;
}
