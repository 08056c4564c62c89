/* The `stream` section of a model. */
#ifndef NT_RUNTIME_CONFIG_STREAM_KEYS_H
#define NT_RUNTIME_CONFIG_STREAM_KEYS_H

#include "graphs/model/keys.h"

typedef struct nt_stream_config {
    nt_value address, spikes, steps, outputs, loss, preview, stats, events, topics;
} nt_stream_config;

extern const nt_key_table nt_stream_keys;

#endif
