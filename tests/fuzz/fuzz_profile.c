#include <math.h>

#include "coordinator/analysis/profile/relevance.h"
#include "coordinator/results/profiles/profiles.h"

int LLVMFuzzerTestOneInput(const unsigned char *bytes, size_t size);

/* The input is a profile, the profile that is its first half, and the source that both are of. */
int LLVMFuzzerTestOneInput(const unsigned char *bytes, size_t size)
{
    struct doc *encoded[2];
    for (size_t i = 0; i < 2; i++) {
        struct profile profile;
        profile_init(&profile);
        profiles_read(&profile, (const char *)bytes, i ? size : size / 2, &(struct error){0});
        encoded[i] = profile_encode(&profile);
        profile_clear(&profile);
    }
    struct contrast contrast;
    contrast_init(&contrast, encoded[0], encoded[1], size % 2 ? 1.5 : NAN,
                  size % 3 ? "test_a" : NULL);
    struct relevance *relevance = relevance_new(&contrast);
    relevance_study(relevance, size % 2 ? "a.c" : "a.py", (struct span){(const char *)bytes, size},
                    true);
    relevance_free(relevance);
    contrast_clear(&contrast);
    doc_free(encoded[0]);
    doc_free(encoded[1]);
    return 0;
}
