/* The launches of the kernels that have no GPU code but their link. */
#include "kernels/chain/link.cuh"

#define TASKS_LAUNCH(name)                                                                         \
    nt_launch nt_##name##_cuda(const void *arguments, const nt_target *target) {                   \
        const auto *a = static_cast<const nt_##name##_arguments *>(arguments);                     \
        return nt_link_launch<nt_##name##_link>(nt_##name##_tasks(a) * NT_WARP, target);           \
    }
NT_PLAIN_TASK_LINKS(TASKS_LAUNCH)

nt_launch nt_copy_cuda(const void *arguments, const nt_target *target) {
    return nt_link_launch<nt_copy_link>(
        static_cast<const nt_copy_arguments *>(arguments)->words / 4, target);
}
