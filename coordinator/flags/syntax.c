#include "coordinator/flags/syntax.h"

#include <stdlib.h>
#include <string.h>

#include "common/text.h"
#include "coordinator/recipe/recipe.h"

bool command_next_flag(const struct command *command, struct command_flag *each)
{
    while ((each->group = command->groups[each->group_index])) {
        each->flag = each->flag ? each->flag + 1 : each->group->flags;
        if (each->flag->name) {
            return true;
        }
        each->flag = NULL;
        each->group_index++;
    }
    return false;
}

struct command_flag command_find_flag(const struct command *command, const char *name, size_t size)
{
    COMMAND_EACH_FLAG (each, command) {
        if (strlen(each.flag->name) == size && text_starts(name, each.flag->name)) {
            return each;
        }
    }
    return (struct command_flag){0};
}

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
