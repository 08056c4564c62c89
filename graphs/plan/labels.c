/* Finds a node's labels and horizon by the flags of their keys. */
#include "graphs/plan/labels.h"

#include <string.h>

#include "graphs/plan/op.h"

/* NULL unless the node has such a key, and it is given. */
static const nt_value *flagged(const nt_model_node *node, unsigned flag) {
    const nt_value *value = node ? nt_flagged_value(&node->op->keys, node->config, flag) : NULL;
    return value && value->given ? value : NULL;
}

static const nt_model_node *find_learning_node(const nt_model *model, const char *source) {
    for (size_t i = 0; i < model->learner_count; ++i) {
        const nt_value *output = flagged(&model->learners[i], NT_KEY_TAUGHT);
        if (output && strcmp(output->text, source) == 0)
            return &model->learners[i];
    }
    return nt_model_find_node(model, source);
}

nt_labels nt_model_labels(const nt_model *model, const char *source) {
    const nt_model_node *learning = find_learning_node(model, source);
    const nt_value *labels = flagged(learning, NT_KEY_LABELS);
    const nt_value *horizon = flagged(learning, NT_KEY_HORIZON);
    const char *port = strchr(source, '.');
    /* Labels go with a node's answer `y`. */
    if (port && strcmp(port, ".y") != 0 && !flagged(learning, NT_KEY_TAUGHT))
        labels = NULL;
    const int64_t every = learning && learning->every ? learning->every->integer : 1;
    const bool listed = horizon && horizon->items;
    return (nt_labels){labels ? labels->text : NULL, listed ? horizon->items : horizon,
                       listed ? horizon->count : 1, (uint64_t)every};
}
