/* What a port's values are called in logs and recordings. */
#ifndef NT_TOOLS_NEUROTICK_LOG_CHANNEL_NAME_H
#define NT_TOOLS_NEUROTICK_LOG_CHANNEL_NAME_H

#include <neurotick/neurotick.h>

#define CHANNEL_NAME_BYTES 256

/* Its column, `name` for a lone channel, or `name.N`. In a batch, `@STREAM` follows. */
const char *channel_name(const nt_port_info *port, size_t index,
                         char (*buffer)[CHANNEL_NAME_BYTES]);

#endif
