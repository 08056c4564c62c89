/* `neurotick check`: opens a model and shows what is in it. */
#include <string.h>

#include "runtime/checkpoint/snapshot.h"
#include "runtime/engine/engine.h"
#include "tools/neurotick/services.h"
#include "tools/neurotick/trace.h"

#define PRINTED_NAMES 64

static const char *const type_names[] = {"f32", "f64", "u32", "i64", "bits"};

static void print_bytes(size_t bytes) {
    if (bytes < 1000000)
        printf("%.1f kB", (double)bytes / 1e3);
    else
        printf("%.1f MB", (double)bytes / 1e6);
}

static void print_lines(const char *before, const char *lines) {
    while (lines && *lines) {
        const int length = (int)strcspn(lines, "\n");
        printf("%s%.*s\n", before, length, lines);
        lines += length + 1;
    }
}

static void print_network(const nt_connectome *network) {
    print_lines("    ", network->report);
    for (size_t i = 0; i < network->group_count; ++i)
        printf("    group %-16s %u\n", network->groups[i].name, network->groups[i].count);
}

static void print_wiring(const nt_node *node) {
    const nt_signal *port = node->main_port;
    if (node->beat)
        printf("    every       %g ms\n", (double)nt_node_period_ns(node) / 1e6);
    if (!port->names)
        return;
    printf("    names       %s", port->names[0]);
    for (uint32_t i = 1; i < nt_min_size(port->size, PRINTED_NAMES); ++i)
        printf(", %s", port->names[i]);
    if (port->size > PRINTED_NAMES)
        printf(" and %u more", port->size - PRINTED_NAMES);
    printf("\n");
}

static void print_nodes(const nt_engine *engine) {
    printf("\nnodes\n");
    const nt_node_info *node = NULL;
    for (size_t i = 0; (node = nt_node_at(engine, i)); ++i) {
        printf("  %-24s %s: %s; ", node->name, node->op, node->summary);
        print_bytes(node->bytes);
        printf("\n");
        const nt_node *planned =
            nt_plan_find_node(&engine->instance->plan, node->name, strlen(node->name));
        if (planned && !strchr(node->name, '/'))
            print_wiring(planned);
        if (engine->instance->nodes[i].connectome)
            print_network(engine->instance->nodes[i].connectome);
    }
}

static void print_ports(const nt_engine *engine) {
    static const char *const kinds[] = {"input", "output", "spikes", "tap"};
    static const char *const input_kinds[] = {", level", ", event", ", target"};
    printf("\nports\n");
    const nt_port_info *port = NULL;
    for (nt_port i = 0; (port = nt_port_at(engine, i)); ++i) {
        printf("  %-24s %s [%zu], %s%s", port->name, type_names[port->type], port->size,
               kinds[port->kind], port->kind == NT_PORT_INPUT ? input_kinds[port->input_kind] : "");
        if (port->indices)
            printf(", a list of indices below %zu", port->indices);
        if (nt_fed_by(engine, i))
            printf(", fed by plugin '%s'", nt_fed_by(engine, i));
        printf("\n");
    }
}

static void print_tensors(const nt_engine *engine) {
    printf("\ntensors\n");
    const nt_tensor_info *tensor = NULL;
    for (size_t i = 0; (tensor = nt_tensor_at(engine, i)); ++i) {
        printf("  %-24s %s [", tensor->name, type_names[tensor->type]);
        for (size_t axis = 0; axis < tensor->rank; ++axis)
            printf("%s%zu", axis ? ", " : "", tensor->shape[axis]);
        printf("], %s\n", nt_role_names[tensor->role]);
    }
}

int command_check(const request *r) {
    nt_options options = request_engine_options(r);
    nt_engine *engine = open_model(r, NULL, &options);
    if (!engine)
        return EXIT_FAILED;
    nt_failure failure;
    trace_result trace;
    if (!trace_replay(engine, &trace, &failure)) {
        nt_close(engine);
        return report_failure(failure.message);
    }
    const nt_engine_info *info = nt_describe(engine);
    printf("%s is a good model\n\n", r->model);
    printf("period    %g ms\n", (double)info->period_ns / 1e6);
    printf("back end  %s (%s): %s\n", info->backend, info->device, info->reason);
    printf("kernels   %u in act, %u in settle\n", info->act_launches, info->settle_launches);
    printf("memory    ");
    print_bytes(info->device_bytes ? info->device_bytes : info->model_bytes);
    printf("%s\n", info->device_bytes ? " on the GPU" : "");
    if (info->fresh_nodes)
        printf("weights   not in the file, so starting fresh: %s\n", info->fresh_nodes);
    print_lines("warning   ", info->warnings);
    if (trace.ticks)
        printf("trace     %zu ticks agree, to %.1e of the outputs' norm\n", trace.ticks,
               trace.error);
    print_nodes(engine);
    print_ports(engine);
    print_tensors(engine);
    if (nt_path_is_onnx(r->model))
        printf("\nA model to start from, for a YAML file beside it:\n\n%s",
               engine->instance->file->text);
    only_print_notices(engine);
    nt_close(engine);
    return EXIT_DONE;
}
