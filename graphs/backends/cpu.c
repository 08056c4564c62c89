/* The CPU back end: calls each routine's steps in order. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "graphs/backends/backend.h"
#include "kernels/support/processor.h"

/* The programs for one set of beats. */
typedef struct program_set {
    nt_steps routines[NT_ROUTINES][NT_SLOTS];
    nt_steps warming[NT_SLOTS]; /* the steps of act that may run twice; act owns their arguments */
} program_set;

typedef struct programs {
    nt_frames slots;
    nt_arena tables;
    program_set *sets;
    nt_due set_count;
} programs;

typedef struct cpu_backend {
    nt_backend base;
    programs programs;
    nt_job_thread *job_thread;
    char *staged;
    bool packed; /* a tick has run since NT_ROUTINE_UNPACK */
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
    for (size_t i = 0; i < arena->count; ++i) {
        const nt_arena_block *block = &arena->blocks[i];
        if (block->initial_values)
            memcpy(nt_bound_address(block->binding), block->initial_values, block->bytes);
    }
    nt_arena_drop_initial_values(arena);
    return true;
}

static bool finish(nt_backend *backend, nt_failure *failure) {
    (void)failure;
    nt_job_thread *job_thread = ((cpu_backend *)backend)->job_thread;
    if (job_thread)
        job_thread->wait(job_thread);
    return true;
}

static void release_arena(nt_backend *backend, nt_arena *arena) {
    finish(backend, NULL);
    free(arena->memory);
}

static void release(programs *p) {
    for (nt_due due = 0; p->sets && due < p->set_count; ++due) {
        for (unsigned i = 0; i < NT_ROUTINES * NT_SLOTS; ++i)
            nt_steps_release(&p->sets[due].routines[i / NT_SLOTS][i % NT_SLOTS]);
        for (unsigned slot = 0; slot < NT_SLOTS; ++slot)
            nt_steps_release(&p->sets[due].warming[slot]);
    }
    free(p->sets);
    free(p->tables.memory);
    nt_arena_release(&p->tables);
    free(p->slots.memory);
}

static bool list_repeatable(const nt_steps *steps, nt_steps *repeatable) {
    if (!nt_reserve(&repeatable->items, &repeatable->capacity, steps->count, sizeof *steps->items))
        return false;
    for (size_t i = 0; i < steps->count; ++i) {
        const nt_node *node = steps->items[i].node;
        if (!node || !(node->op->can & NT_OP_ACTS_IN_PLACE))
            repeatable->items[repeatable->count++] = steps->items[i];
    }
    return true;
}

static void emit_set(programs *p, const nt_plan *plan, nt_due due) {
    program_set *set = &p->sets[due];
    for (nt_routine routine = 0; routine < NT_ROUTINES; ++routine) {
        for (unsigned slot = 0;
             nt_routine_has_set(plan, routine, due) && slot < nt_routine_slots(routine); ++slot)
            nt_plan_emit(plan, routine, nt_frame_with(nt_frames_at(&p->slots, slot), due),
                         &set->routines[routine][slot], &p->tables);
    }
    for (unsigned slot = 0; slot < NT_SLOTS; ++slot)
        p->tables.exhausted |=
            !list_repeatable(&set->routines[NT_ROUTINE_ACT][slot], &set->warming[slot]);
}

static bool compile(nt_backend *backend, const nt_plan *plan, nt_failure *failure) {
    programs p = {.slots = nt_frames_for(plan, NT_SLOTS), .set_count = nt_beats_sets(&plan->beats)};
    p.slots.memory = nt_allocate(nt_frames_bytes(&p.slots), 1);
    p.sets = nt_allocate(p.set_count, sizeof *p.sets);
    p.tables.exhausted = !p.slots.memory || !p.sets;
    for (nt_due due = 0; !p.tables.exhausted && due < p.set_count; ++due)
        emit_set(&p, plan, due);
    if (!place(backend, &p.tables, failure)) {
        release(&p);
        return false;
    }
    release(programs_of(backend));
    *programs_of(backend) = p;
    backend->slots = p.slots;
    const program_set *fullest = &p.sets[p.set_count - 1];
    backend->act_launches = (unsigned)fullest->routines[NT_ROUTINE_ACT][0].count;
    backend->settle_launches = (unsigned)fullest->routines[nt_usual_settle(plan)][0].count;
    return true;
}

static void run_steps(const nt_steps *steps, const nt_target *target) {
    const nt_float_mode host_mode = nt_float_mode_get();
    nt_float_mode mode = host_mode;
    for (size_t i = 0; i < steps->count; ++i) {
        const nt_kernel *kernel = steps->items[i].kernel;
        const nt_float_mode wanted = kernel->exact ? NT_FLOAT_EXACT : NT_FLOAT_FLUSH;
        if (nt_float_modes_differ(mode, wanted))
            nt_float_mode_set(mode = wanted);
        kernel->cpu[target->simd](steps->items[i].arguments, target);
    }
    if (mode != host_mode)
        nt_float_mode_set(host_mode);
}

static bool run(nt_backend *backend, nt_routine routine, unsigned slot) {
    const program_set *set = &programs_of(backend)->sets[nt_routine_set(routine, backend->due)];
    run_steps(&set->routines[routine][slot], &backend->target);
    return true;
}

/* Before tensors are read or written from outside. */
static void unpack(nt_backend *backend) {
    cpu_backend *cpu = (cpu_backend *)backend;
    if (cpu->packed)
        run(backend, NT_ROUTINE_UNPACK, 0);
    cpu->packed = false;
}

/* The workers belong to the ticks, so a job has its one thread. */
static void run_job(const void *context, unsigned index) {
    const cpu_backend *cpu = context;
    run_steps(&cpu->programs.sets->routines[NT_ROUTINE_JOB][index],
              &(nt_target){.simd = cpu->base.target.simd});
}

static bool job_done(nt_backend *backend) {
    nt_job_thread *job_thread = ((cpu_backend *)backend)->job_thread;
    return job_thread->done(job_thread);
}

static bool act(nt_backend *backend, unsigned slot, nt_failure *failure) {
    (void)failure;
    ((cpu_backend *)backend)->packed = true;
    return run(backend, NT_ROUTINE_ACT, slot);
}

/* Running the steps reaches all that they use: weights, scratch, code and page tables. */
static void warm(nt_backend *backend, unsigned slot) {
    run_steps(&programs_of(backend)->sets[backend->due].warming[slot], &backend->target);
}

static bool settle(nt_backend *backend, unsigned slot, nt_routine routine, nt_failure *failure) {
    cpu_backend *cpu = (cpu_backend *)backend;
    if (nt_routine_applies(routine))
        finish(backend, failure);
    run(backend, routine, slot);
    if (nt_routine_starts(routine) && cpu->programs.sets->routines[NT_ROUTINE_JOB][0].count)
        cpu->job_thread->submit(cpu->job_thread, run_job, cpu);
    return true;
}

static bool move(nt_backend *backend, nt_backend *source, bool after_job, const nt_move *moves,
                 size_t count, nt_failure *failure) {
    (void)after_job;
    (void)failure;
    unpack(backend);
    unpack(source);
    for (size_t i = 0; i < count; ++i)
        memcpy(moves[i].to, moves[i].from, moves[i].bytes);
    return true;
}

/* A job has scratch of its own, so it may run meanwhile. */
static bool refresh(nt_backend *backend, nt_failure *failure) {
    (void)failure;
    unpack(backend);
    return run(backend, NT_ROUTINE_REFRESH, 0);
}

static char *staging_memory(nt_backend *backend, size_t bytes, nt_failure *failure) {
    cpu_backend *cpu = (cpu_backend *)backend;
    if (!cpu->staged || bytes > backend->staged_bytes) {
        free(cpu->staged);
        cpu->staged = nt_allocate(bytes, 1);
        backend->staged_bytes = cpu->staged ? bytes : 0;
    }
    if (!cpu->staged)
        (void)nt_fail_memory(failure);
    return cpu->staged;
}

static bool copy_staged(nt_backend *backend, nt_move one, nt_failure *failure) {
    (void)backend;
    (void)failure;
    memcpy(one.to, one.from, one.bytes);
    return true;
}

static bool copy(nt_backend *backend, void *to, const void *from, size_t bytes,
                 nt_failure *failure) {
    finish(backend, failure);
    unpack(backend);
    memcpy(to, from, bytes);
    return true;
}

static bool time_steps(nt_backend *backend, const nt_steps *steps, int64_t *times_ns, size_t count,
                       nt_failure *failure) {
    finish(backend, failure);
    for (size_t i = 0; i < count; ++i) {
        int64_t start = nt_now_ns();
        run_steps(steps, &backend->target);
        times_ns[i] = nt_now_ns() - start;
    }
    return true;
}

static void close_backend(nt_backend *backend) {
    free(((cpu_backend *)backend)->staged);
    release(programs_of(backend));
    free(backend);
}

static const nt_backend_calls calls = {
    .place = place,
    .release = release_arena,
    .compile = compile,
    .act = act,
    .settle = settle,
    .warm = warm,
    .job_done = job_done,
    .move = move,
    .refresh = refresh,
    .staging_memory = staging_memory,
    .copy_staged = copy_staged,
    .finish = finish,
    .read = copy,
    .write = copy,
    .time = time_steps,
    .close = close_backend,
};

nt_backend *nt_cpu_backend_open(nt_simd simd, nt_executor *executor, nt_job_thread *job_thread,
                                nt_failure *failure) {
    nt_backend *backend = nt_allocate(1, sizeof(cpu_backend));
    if (!backend) {
        (void)nt_fail_memory(failure);
        return NULL;
    }
    backend->calls = &calls;
    ((cpu_backend *)backend)->job_thread = job_thread;
    backend->target = (nt_target){.simd = simd, .executor = executor};
    unsigned threads = nt_target_threads(&backend->target);
    snprintf(backend->description, sizeof backend->description, "%s, %u thread%s",
             nt_simd_names[simd], threads, threads == 1 ? "" : "s");
    return backend;
}
