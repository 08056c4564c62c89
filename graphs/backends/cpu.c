/* The CPU back end: calls each phase's steps in order. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "graphs/backend.h"
#include "kernels/support/processor.h"

typedef struct programs {
    nt_frames slots;
    nt_arena tables;
    nt_steps act[NT_SLOTS];
    nt_steps settle[NT_SLOTS];
    nt_steps rebuild;
} programs;

typedef struct cpu_backend {
    nt_backend base;
    programs programs;
} cpu_backend;

static programs *programs_of(nt_backend *backend) {
    return &((cpu_backend *)backend)->programs;
}

/* One block lets a model of a few megabytes share huge pages. */
static bool place(nt_backend *backend, nt_arena *arena, nt_failure *failure) {
    (void)backend;
    arena->memory = arena->exhausted ? NULL : nt_allocate(nt_arena_extent(arena), 1);
    if (!arena->memory)
        return nt_fail_memory(failure);
    nt_arena_bind(arena);
    for (size_t i = 0; i < arena->count; ++i)
        memcpy(nt_bound_address(arena->blocks[i].binding), arena->blocks[i].image,
               arena->blocks[i].bytes);
    nt_arena_drop_images(arena);
    return true;
}

static void release_arena(nt_backend *backend, nt_arena *arena) {
    (void)backend;
    free(arena->memory);
}

static void release(programs *p) {
    for (unsigned slot = 0; slot < NT_SLOTS; ++slot) {
        nt_steps_release(&p->act[slot]);
        nt_steps_release(&p->settle[slot]);
    }
    nt_steps_release(&p->rebuild);
    free(p->tables.memory);
    nt_arena_release(&p->tables);
    free(p->slots.memory);
}

static bool compile(nt_backend *backend, const nt_plan *plan, nt_failure *failure) {
    programs p = {.slots = nt_frames_for(plan, NT_SLOTS)};
    p.slots.memory = nt_allocate(nt_frames_bytes(&p.slots), 1);
    if (!p.slots.memory)
        return nt_fail_memory(failure);
    for (unsigned slot = 0; slot < NT_SLOTS; ++slot) {
        nt_plan_emit(plan, NT_PHASE_ACT, nt_frames_at(&p.slots, slot), &p.act[slot], &p.tables);
        nt_plan_emit(plan, NT_PHASE_SETTLE, nt_frames_at(&p.slots, slot), &p.settle[slot],
                     &p.tables);
    }
    nt_plan_emit(plan, NT_PHASE_REBUILD, nt_frames_at(&p.slots, 0), &p.rebuild, &p.tables);
    if (!place(backend, &p.tables, failure)) {
        release(&p);
        return false;
    }
    release(programs_of(backend));
    *programs_of(backend) = p;
    backend->slots = p.slots;
    backend->act_launches = (unsigned)p.act[0].count;
    backend->settle_launches = (unsigned)p.settle[0].count;
    return true;
}

static bool run(const nt_backend *backend, const nt_steps *steps) {
    nt_float_mode host_mode = nt_float_mode_swap(NT_FLOAT_EXACT);
    for (size_t i = 0; i < steps->count; ++i)
        steps->items[i].kernel->cpu[backend->target.simd](steps->items[i].arguments,
                                                          &backend->target);
    nt_float_mode_swap(host_mode);
    return true;
}

static bool act(nt_backend *backend, unsigned slot, nt_failure *failure) {
    (void)failure;
    return run(backend, &programs_of(backend)->act[slot]);
}

static bool settle(nt_backend *backend, unsigned slot, nt_failure *failure) {
    (void)failure;
    return run(backend, &programs_of(backend)->settle[slot]);
}

static bool rebuild(nt_backend *backend, nt_failure *failure) {
    (void)failure;
    return run(backend, &programs_of(backend)->rebuild);
}

static bool copy(nt_backend *backend, void *to, const void *from, size_t bytes,
                 nt_failure *failure) {
    (void)backend;
    (void)failure;
    memcpy(to, from, bytes);
    return true;
}

static void close_backend(nt_backend *backend) {
    release(programs_of(backend));
    free(backend);
}

static const nt_backend_calls calls = {
    .place = place,
    .release = release_arena,
    .compile = compile,
    .act = act,
    .settle = settle,
    .read = copy,
    .write = copy,
    .rebuild = rebuild,
    .close = close_backend,
};

nt_backend *nt_cpu_backend_open(nt_simd simd, nt_executor *executor, nt_failure *failure) {
    nt_backend *backend = nt_allocate(1, sizeof(cpu_backend));
    if (!backend) {
        (void)nt_fail_memory(failure);
        return NULL;
    }
    backend->calls = &calls;
    backend->target = (nt_target){.simd = simd, .executor = executor};
    unsigned threads = nt_target_threads(&backend->target);
    snprintf(backend->description, sizeof backend->description, "%s, %u thread%s",
             nt_simd_names[simd], threads, threads == 1 ? "" : "s");
    return backend;
}
