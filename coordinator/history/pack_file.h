/* Git packs as files, streamed both ways. */
#ifndef COORDINATOR_HISTORY_PACK_FILE_H
#define COORDINATOR_HISTORY_PACK_FILE_H

#include "coordinator/history/repo.h"

bool pack_file_write(git_packbuilder *builder, const char *path, struct error *error);

/* Adds a user's pack to a bare repository, unless it is damaged or refers to what neither holds. */
bool pack_file_import(git_repository *repository, const char *path, struct error *error);

#endif
