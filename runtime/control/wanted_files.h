/* Which files the watch follows: those of the model that runs, and those that an edit waits for. */
#ifndef NT_RUNTIME_CONTROL_WANTED_FILES_H
#define NT_RUNTIME_CONTROL_WANTED_FILES_H

#include "runtime/control/versions.h"
#include "runtime/system/watcher.h"

/* Points a watcher at the files of the running model, of the latest `refusal`, and of an `edit`
 * that is yet to be made, which may be NULL. */
bool nt_wanted_files_follow(const nt_model_versions *versions, nt_watcher *watcher,
                            const nt_model_file *edit, nt_failure *failure);

#endif
