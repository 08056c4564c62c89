/* The keys of the `stream` section. */
#include "runtime/config/stream_keys.h"

#define EVERY(field) NT_KEY(nt_stream_config, field, NT_KEY_TICKS), .max = 3600

static const nt_key keys[] = {
    {NT_KEY(nt_stream_config, address, NT_KEY_TEXT), .flags = NT_KEY_LIVE, .default_text = "auto",
     .help = "`ipc://PATH`, or `auto` for a socket in the user's private folder."},
    {EVERY(spikes), .flags = NT_KEY_LIVE,
     .help = "The time between the ticks whose spikes are sent. By default one tick. Here and "
             "below, `0s` sends none."},
    {EVERY(steps), .flags = NT_KEY_LIVE, .default_text = "0s",
     .help = "The same for spikes with their steps, where a network has those."},
    {EVERY(outputs), .flags = NT_KEY_LIVE,
     .help = "The same for each output, and for its labels and its spread."},
    {EVERY(loss), .flags = NT_KEY_LIVE, .default_text = "10ms", .help = "The same for each loss."},
    {EVERY(preview), .flags = NT_KEY_LIVE, .default_text = "100ms",
     .help = "The same for the first 16 values of every input and node, which the viewer's diagram "
             "shows."},
    {EVERY(stats), .flags = NT_KEY_LIVE, .default_text = "250ms",
     .help = "The time between statistics, and between the guards' counts."},
    {EVERY(events), .flags = NT_KEY_LIVE, .default_text = "500ms",
     .help = "The least time between two events of the guards. Other events go out at once."},
    {EVERY(topics), .flags = NT_KEY_LIVE | NT_KEY_NAMED,
     .help = "More inputs, ports or tensors to send, each with its time. It can also give an "
             "output its own."},
};

const nt_key_table nt_stream_keys = {NT_KEY_TABLE(nt_stream_config, keys)};
