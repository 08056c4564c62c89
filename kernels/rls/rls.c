/* The RLS kernels, as the back ends see them. */
#include "kernels/rls/bank.h"

NT_TASKS_SIMD_KERNEL(rls);
NT_TASKS_KERNEL(rls_back);
NT_TASKS_SIMD_KERNEL(rls_project);
NT_TASKS_SIMD_KERNEL(rls_weigh);
NT_TASKS_SIMD_KERNEL(rls_update);
NT_TASKS_SIMD_KERNEL(rls_bank);
