#include "coordinator/report/assets.h"

#include "common/text.h"

const char *assets_text(const char *name)
{
    const struct asset *asset = ASSETS;
    while (asset->name && !text_equal(asset->name, name)) {
        asset++;
    }
    return asset->text;
}
