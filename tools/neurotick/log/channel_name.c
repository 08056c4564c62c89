/* Names a channel. */
#include "tools/neurotick/log/channel_name.h"

#include <stdio.h>

const char *channel_name(const nt_port_info *port, size_t index,
                         char (*buffer)[CHANNEL_NAME_BYTES]) {
    const size_t channels = port->size / port->streams;
    const size_t channel = index % channels;
    if (port->columns && port->streams == 1)
        return port->columns[channel];
    char number[24] = "";
    char stream[24] = "";
    if (!port->columns && channels > 1)
        snprintf(number, sizeof number, ".%zu", channel);
    if (port->streams > 1)
        snprintf(stream, sizeof stream, "@%zu", index / channels);
    snprintf(*buffer, sizeof *buffer, "%.200s%s%s",
             port->columns ? port->columns[channel] : port->name, number, stream);
    return *buffer;
}
