/* The chain kernel. */
#include "kernels/chain/chain.h"

#include "kernels/copy/copy.cuh"
#include "kernels/dense/dense.cuh"
#include "kernels/support/gate.cuh"

namespace {

constexpr unsigned THREADS = 1024;

__global__ void __launch_bounds__(THREADS)
    chain(const __grid_constant__ nt_chain_arguments a, nt_gate gate) {
    nt_touch_arguments(a);
    nt_await_earlier();
    for (uint32_t i = 0; i < a.count; ++i) {
        const nt_link &link = a.links[i];
        switch (link.kind) {
#define RUN_LINK(KIND, name)                                                                       \
    case NT_LINK_##KIND:                                                                           \
        nt_run(link.arguments.name, {0, 1});                                                       \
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
    nt_launch launch = {};
    launch.function = reinterpret_cast<const void *>(chain);
    launch.blocks = 1;
    launch.threads = THREADS;
    launch.gated = launch.early = true;
    return launch;
}
