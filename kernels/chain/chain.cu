/* The chain kernel. */
#include "kernels/chain/link.cuh"

namespace {

__global__ void __launch_bounds__(NT_CHAIN_THREADS)
    chain(const __grid_constant__ nt_chain_arguments a, nt_gate gate) {
    nt_touch_arguments(a);
    nt_await_earlier();
    for (uint32_t i = 0; i < a.count; ++i) {
        const nt_link &link = a.links[i];
        switch (link.kind) {
#define RUN_LINK(name)                                                                             \
    case NT_LINK_##name:                                                                           \
        nt_##name##_link::run(link.arguments.name, {0, 1});                                        \
        break;
            NT_LINKS(RUN_LINK)
        case NT_LINK_NONE:
            break;
        }
        __syncthreads();
    }
    nt_gate_leave(gate);
}

} // namespace

nt_launch nt_chain_launch(void) {
    nt_launch launch = nt_launch_early(chain, 1, NT_CHAIN_THREADS);
    launch.gated = true;
    return launch;
}
