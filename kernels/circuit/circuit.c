/* The circuit kernels, as the back ends see them. */
#include "kernels/circuit/cpu.h"
#include "kernels/circuit/guests.h"
#include "kernels/circuit/landed.h"
#include "kernels/circuit/plastic.h"
#include "kernels/circuit/start.h"

#define PLAIN_KERNEL(name, arguments, function)                                                    \
    const nt_kernel nt_##name##_kernel = {sizeof(arguments), NT_SAME_BUILDS(function),             \
                                          NT_CUDA(nt_##name##_cuda), true}

#define TASKS_KERNEL(name)                                                                         \
    static NT_TASKS_SCALAR(name) PLAIN_KERNEL(name, nt_##name##_arguments, nt_##name##_scalar)

static void wire(const void *arguments, const nt_target *target) {
    (void)target;
    const nt_circuit_wire_arguments a = *(const nt_circuit_wire_arguments *)arguments;
    for (uint64_t walk = 0, walks = nt_projection_walks(&a.projection); walk < walks; ++walk)
        nt_circuit_wire_walk(&a, walk);
}

static void arrange(const void *arguments, const nt_target *target) {
    (void)target;
    const nt_circuit_wire_arguments *a = arguments;
    nt_circuit_arrange_rows(&a->shape, &a->table, 0, nt_circuit_senders(&a->shape), 0);
}

NT_EXACT_KERNEL(circuit_step, nt_circuit_arguments);
PLAIN_KERNEL(circuit_publish, nt_circuit_publish_arguments, nt_circuit_publish_cpu);
PLAIN_KERNEL(circuit_commit, nt_circuit_publish_arguments, NULL);
PLAIN_KERNEL(circuit_deliver, nt_circuit_publish_arguments, nt_circuit_deliver_cpu);
PLAIN_KERNEL(circuit_wire, nt_circuit_wire_arguments, wire);
PLAIN_KERNEL(circuit_arrange, nt_circuit_wire_arguments, arrange);
TASKS_KERNEL(circuit_start);
TASKS_KERNEL(circuit_land);
TASKS_KERNEL(circuit_listen);
TASKS_KERNEL(circuit_reinforce);
TASKS_KERNEL(circuit_observe);
TASKS_KERNEL(circuit_remember);
