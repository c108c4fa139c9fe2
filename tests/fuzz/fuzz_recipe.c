#include <assert.h>

#include "coordinator/config/recipe/recipe.h"
#include "coordinator/config/settings/settings.h"

int LLVMFuzzerTestOneInput(const unsigned char *bytes, size_t size);

/* A recipe that the command line accepts must pass the coordinator's check too. */
int LLVMFuzzerTestOneInput(const unsigned char *bytes, size_t size)
{
    struct error error;
    struct doc *recipe =
        schema_parse(RECIPE_FIELDS, "culprit.yaml", (const char *)bytes, size, &error);
    struct doc *again = schema_convert(RECIPE_FIELDS, recipe, &error);
    assert(again);
    doc_free(again);
    doc_free(recipe_resolve(recipe, recipe, "windows", "arm64", &error));
    doc_free(recipe);

    struct doc *settings =
        schema_parse(SETTINGS_FIELDS, "lab.yaml", (const char *)bytes, size, &error);
    if (settings) {
        schema_fill_defaults(SETTINGS_FIELDS, settings);
        settings_check_whole(settings, &error);
    }
    doc_free(settings);
    return 0;
}
