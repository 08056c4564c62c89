/* Adds a node's key `trial` to the trials that it has left behind. */
#include "tools/neurotick/first_trial.h"

#include <stdio.h>
#include <stdlib.h>

int64_t first_trial(nt_engine *engine, const char *node) {
    char path[512];
    int64_t past = 0;
    snprintf(path, sizeof path, "%s.past_trials", node);
    if (nt_describe(engine)->batch == 1 ||
        nt_tensor_read(engine, path, &past, sizeof past) != NT_OK)
        return 0;
    snprintf(path, sizeof path, "nodes.%s.trial", node);
    if (nt_command_run(engine, NT_GET, path) != NT_OK)
        return past;
    return past + (int64_t)strtod(nt_last_answer(engine), NULL);
}
