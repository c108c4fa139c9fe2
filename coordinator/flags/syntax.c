#include "coordinator/flags/syntax.h"

#include <stdlib.h>
#include <string.h>

#include "common/text.h"
#include "coordinator/recipe/recipe.h"

const char *invocation_operand(const struct invocation *invocation, size_t index)
{
    return doc_as_text(doc_at(invocation->operands, index));
}

char *flag_key(const struct flag *flag)
{
    char *key = text_copy(flag->as.key ? flag->as.key : flag->name);
    for (char *dash = key; (dash = strchr(dash, '-'));) {
        *dash = '_';
    }
    return key;
}

const struct field *flag_field(const struct flag_group *group, const struct flag *flag)
{
    static const struct field SWITCH = {.type = FIELD_FLAG};
    if (group->target != FLAGS_OVERRIDES) {
        return flag->value ? &flag->as : &SWITCH;
    }
    char *key = flag_key(flag);
    const struct field *field =
        text_starts(key, "harness.")
            ? schema_find(schema_find(RECIPE_FIELDS, "harness")->fields, strchr(key, '.') + 1)
            : schema_find(RECIPE_FIELDS, key);
    free(key);
    return field;
}
