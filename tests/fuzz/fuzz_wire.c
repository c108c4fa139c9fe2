#include <stdlib.h>

#include "common/wire.h"

int LLVMFuzzerTestOneInput(const unsigned char *bytes, size_t size);

int LLVMFuzzerTestOneInput(const unsigned char *bytes, size_t size)
{
    struct error error;
    struct message first;
    if (wire_decode(bytes, size, 10000, &first, &error)) {
        struct buffer again = {0};
        struct message second;
        wire_encode(first.type, first.id, first.body, &first.data, &again);
        if (!wire_decode(again.bytes, again.size, 10000, &second, &error) ||
            !doc_equal(first.body, second.body)) {
            abort();
        }
        message_clear(&second);
        message_clear(&first);
        buffer_clear(&again);
    }
    return 0;
}
