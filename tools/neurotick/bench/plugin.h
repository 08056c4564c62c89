/* Times what the engine spends on a plugin that does nothing. */
#ifndef NT_TOOLS_NEUROTICK_BENCH_PLUGIN_H
#define NT_TOOLS_NEUROTICK_BENCH_PLUGIN_H

#include "tools/neurotick/command.h"

int bench_idle_plugin(const request *r);

#endif
