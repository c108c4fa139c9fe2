/* One parser for each kind of alert. Each passes over what is not its own. */
#ifndef COORDINATOR_ALERTS_PARSERS_H
#define COORDINATOR_ALERTS_PARSERS_H

#include "coordinator/alerts/collector.h"
#include "coordinator/alerts/markdown.h"

void dotnet_parse(const struct markdown *markdown, struct collector *collector);
void action_parse(const struct markdown *markdown, struct collector *collector);
bool own_parse(const char *json, size_t size, struct collector *collector, struct error *error);

#endif
