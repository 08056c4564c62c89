/* A WebSocket that carries the stream's messages as they are, each in a binary frame. A text frame
 * says why there are none. */
#ifndef NT_TOOLS_NEUROTICK_VIEW_BRIDGE_H
#define NT_TOOLS_NEUROTICK_VIEW_BRIDGE_H

#include <civetweb.h>

#include "tools/neurotick/command.h"

/* An open page holds one of the server's threads, so the server needs more than this. */
#define MAX_PAGES 32

void bridge_install(struct mg_context *server, const char *path, const request *r);

#endif
