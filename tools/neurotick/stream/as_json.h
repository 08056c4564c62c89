/* A record's data, as one line of JSON. */
#ifndef NT_TOOLS_NEUROTICK_STREAM_AS_JSON_H
#define NT_TOOLS_NEUROTICK_STREAM_AS_JSON_H

#include <stdio.h>

#include "tools/neurotick/stream/feed.h"

/* Values are a list, or with `columns` an object; one that is not finite is null. Spikes are a list
 * of neurons. */
void print_data(FILE *to, const nt_record *record, const json_t *columns);

/* The same, as the field "values", "neurons" or "data". */
void print_data_field(FILE *to, const nt_record *record, const json_t *columns);

#endif
