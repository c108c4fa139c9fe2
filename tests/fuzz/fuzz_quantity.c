#include <assert.h>
#include <math.h>
#include <stdlib.h>

#include "common/quantity.h"
#include "common/text.h"

int LLVMFuzzerTestOneInput(const unsigned char *bytes, size_t size);

/* Whatever is accepted is a sane value, and can be printed and read again. */
int LLVMFuzzerTestOneInput(const unsigned char *bytes, size_t size)
{
    char *text = text_copy_part((const char *)bytes, size);
    struct error error;
    double number = 0;
    int64_t whole = 0;
    if (quantity_parse_duration(text, &number, &error)) {
        assert(isfinite(number) && number >= 0);
        assert(quantity_parse_duration(quantity_duration(number).text, &number, &error));
    }
    if (quantity_parse_size(text, &whole, &error)) {
        assert(whole >= 0);
        assert(quantity_parse_size(quantity_size(whole).text, &whole, &error));
    }
    if (quantity_parse_percent(text, &number, &error)) {
        assert(isfinite(number) && number >= 0);
        assert(quantity_parse_percent(quantity_percent(number).text, &number, &error));
    }
    assert(!quantity_parse_count(text, 1, 1000, &whole, &error) || (whole >= 1 && whole <= 1000));
    assert(!quantity_parse_number(text, 0, 1e6, &number, &error) || (number >= 0 && number <= 1e6));
    free(text);
    return 0;
}
