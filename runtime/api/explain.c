/* The public call that asks a learning node how it has fared. */
#include "graphs/model/suggest.h"
#include "runtime/engine/settle.h"
#include "runtime/formats/abi.h"

static bool read_memory(void *context, void *to, const void *from, size_t bytes,
                        nt_failure *failure) {
    nt_backend *backend = context;
    return backend->calls->read(backend, to, from, bytes, failure);
}

static const nt_node *find_node(nt_engine *engine, const char *name) {
    const nt_plan *plan = &engine->instance->plan;
    nt_suggestion suggestion = {.unknown = name ? name : ""};
    for (const nt_node *node = plan->nodes; node < plan->nodes + plan->node_count; ++node) {
        if (node->op->explain && strcmp(node->name, suggestion.unknown) == 0)
            return node;
        if (node->op->explain)
            nt_suggestion_offer(&suggestion, node->name);
    }
    (void)nt_fail_suggesting(&engine->failure, NT_FAILED_ARGUMENT, NULL, &suggestion,
                             "the model has no forecast node '%.80s'", suggestion.unknown);
    return NULL;
}

static bool check_arguments(nt_engine *engine, const nt_node *node, size_t stream, size_t channel,
                            const float *shares, size_t count) {
    const uint32_t inputs = node->edges->signal->size;
    if (stream >= node->pass->streams || channel >= node->main_port->size)
        return nt_engine_refuse(
            engine, "node '%s' has %u streams and %u channels, so no stream %zu with channel %zu",
            node->name, node->pass->streams, node->main_port->size, stream, channel);
    return !count || (shares && count == inputs) ||
           nt_engine_refuse(engine, "node '%s' has %u inputs, and the call has room for %zu shares",
                            node->name, inputs, shares ? count : 0);
}

nt_status nt_explain(nt_engine *engine, const char *node, size_t stream, size_t channel,
                     nt_explanation *explanation, float *shares, size_t count) {
    if (!explanation || explanation->size < sizeof explanation->size)
        return nt_engine_status(
            engine, nt_engine_refuse(engine, "'explanation' is NULL, or its size is not set"));
    /* An edit may be made at the boundary, so the node is found after it. */
    const nt_node *found = nt_engine_reach_boundary(engine) ? find_node(engine, node) : NULL;
    nt_account account = {.shares = count ? shares : NULL};
    const nt_memory_reader reader = {read_memory, engine->instance->backend};
    if (!found || !check_arguments(engine, found, stream, channel, shares, count) ||
        !nt_engine_checked(engine,
                           found->op->explain(found, stream * found->main_port->size + channel,
                                              reader, &account, &engine->failure)))
        return nt_engine_status(engine, false);
    const nt_explanation ours = {explanation->size, account.labels, account.error,
                                 account.trivial_error, account.coverage};
    nt_write_sized(explanation, explanation->size, &ours, sizeof ours);
    return NT_OK;
}
