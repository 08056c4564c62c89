/* Which of a graph's weights are trained. Each number of one must be in just one place of one
 * tensor, so that it can be written back. */
#ifndef NT_RUNTIME_ONNX_IMPORT_TRAINING_H
#define NT_RUNTIME_ONNX_IMPORT_TRAINING_H

#include "runtime/onnx/arrays/parts.h"

/* Whether `train` has the whole name of that weight, with no `*`. */
bool nt_training_names_exactly(nt_lowering *l, const nt_source *source);

/* Sets `trained` in the tensors of the parts that are read. Refuses an item of `train` that names
 * nothing, or what cannot be trained. */
void nt_training_choose(nt_lowering *l);

/* After that: whether a change of this item can be written back to the file. */
bool nt_training_can_store(const nt_lowering *l, nt_item item);

#endif
