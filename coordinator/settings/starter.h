/* The commented settings that a new lab starts from. */
#ifndef COORDINATOR_SETTINGS_STARTER_H
#define COORDINATOR_SETTINGS_STARTER_H

#include "common/doc.h"

/* Writes lab.yaml and makes projects/. `addresses` has `listen`, and may have `address` and `http`,
 * all of them checked. Fails if there is a lab.yaml already. */
bool starter_write(const char *lab_folder, const struct doc *addresses, struct error *error);

#endif
