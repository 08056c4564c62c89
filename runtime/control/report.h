/* Says what an edit changed, in indented lines. */
#ifndef NT_RUNTIME_CONTROL_REPORT_H
#define NT_RUNTIME_CONTROL_REPORT_H

#include "graphs/plan/reload.h"
#include "runtime/plugins/set.h"

/* The greatest among an edit's keys. */
typedef enum nt_effect {
    NT_EFFECT_NONE,
    NT_EFFECT_SOME,
    NT_EFFECT_OUTPUTS, /* the same weights may now give other outputs, and not by a live key */
} nt_effect;

nt_effect nt_edit_effect(const nt_model_file *old, const nt_model_file *file);

/* Each key that differs, and each edit of the text that an override hides. */
void nt_report_keys(FILE *to, const nt_model_file *old, const nt_model_file *file);

/* What was kept, started fresh and dropped. */
void nt_report_tensors(FILE *to, const nt_plan *old, const nt_plan *plan,
                       const nt_tensor_matches *matches);

/* The plan's warnings that the old one did not have. */
void nt_report_warnings(FILE *to, const nt_plan *old, const nt_plan *plan);

/* Each plugin that was made anew, and what became of its state. */
void nt_report_plugins(FILE *to, const nt_plugin_set *old, const nt_plugin_set *set);

#endif
