/* A model's inputs and outputs, and the names that they share with its nodes. */
#ifndef NT_RUNTIME_CONFIG_PORTS_H
#define NT_RUNTIME_CONFIG_PORTS_H

#include "graphs/model/model.h"
#include "runtime/config/record.h"

extern const nt_key_table nt_input_keys, nt_output_keys;

/* Checks a section's names, and takes an array for its entries. NULL with a failure. */
void *nt_start_section(const nt_reader *reader, const nt_value *section, size_t entry_size);

/* A record of nt_input_keys, as if a model gave `wanted`'s size, kind and indices at `place`. NULL
 * with a failure. */
void *nt_input_record_make(const nt_reader *reader, const nt_model_input *wanted, nt_place place);

bool nt_read_inputs(const nt_reader *reader, const nt_value *section, nt_model *model);
bool nt_read_outputs(const nt_reader *reader, const nt_value *section, nt_model *model);

bool nt_model_has_input(const nt_model *model, const char *name);
bool nt_model_has_output(const nt_model *model, const char *name);

#endif
