/* Which files the watch follows: those of the model that runs, and those that an edit waits for. */
#ifndef NT_RUNTIME_CONTROL_WANTED_FILES_H
#define NT_RUNTIME_CONTROL_WANTED_FILES_H

#include "runtime/control/state.h"

/* Points a watcher at the files of the running model, of the control's `refusal`, and of an `edit`
 * that is yet to be made, which may be NULL. */
bool nt_control_follow_files(const nt_control *control, nt_watcher *watcher,
                             const nt_model_file *edit, nt_failure *failure);

#endif
