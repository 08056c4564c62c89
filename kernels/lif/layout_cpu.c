/* Splits a LIF network into the parts of cpu.h. */
#include <unistd.h>

#include "kernels/lif/cpu.h"
#include "kernels/lif/layout.h"
#include "kernels/support/buckets.h"

static unsigned bits_to_hold(uint32_t count) {
    return count > 1 ? 32 - (unsigned)__builtin_clz(count - 1) : 0;
}

static bool lay_out_part(nt_lif_part *part, const nt_lif_arguments *a, const nt_lif_rows *rows,
                         const uint32_t *edge_codes, nt_arena *arena) {
    uint32_t size = part->end - part->first;
    size_t count = 0;
    for (uint32_t edge = 0; edge < rows->start[a->neurons]; ++edge)
        count += rows->targets[edge] - part->first < size;
    part->code_bits = bits_to_hold(a->codes.count);
    part->wide = part->code_bits + bits_to_hold(size) > 32;
    /* A cache of unknown size counts as none. */
    part->outgrows_cache = (long)(size * sizeof(float)) > sysconf(_SC_LEVEL2_CACHE_SIZE);

    uint32_t *row_start = NT_ARENA_ADD(arena, part->row_start, (size_t)a->neurons + 1);
    void *edges = nt_arena_add(arena, &part->edges, count + NT_LIF_EDGE_SLACK,
                               part->wide ? sizeof(uint64_t) : sizeof(uint32_t));
    NT_ARENA_ADD(arena, part->spikes, (size_t)size + NT_LIF_LIST_SLACK);
    NT_ARENA_ADD(arena, part->resting, size);
    if (arena->exhausted)
        return false;

    uint32_t filled = 0;
    for (uint32_t source = 0; source < a->neurons; ++source) {
        for (uint32_t edge = rows->start[source]; edge < rows->start[source + 1]; ++edge) {
            uint32_t target = rows->targets[edge] - part->first;
            if (target >= size)
                continue;
            uint64_t packed = (uint64_t)target << part->code_bits | edge_codes[edge];
            if (part->wide)
                ((uint64_t *)edges)[filled++] = packed;
            else
                ((uint32_t *)edges)[filled++] = (uint32_t)packed;
        }
        row_start[source + 1] = filled;
    }
    return true;
}

static bool lay_out_incident(nt_lif_cpu *cpu, const nt_lif_arguments *a, const nt_lif_slot *slots,
                             nt_arena *arena) {
    uint32_t *start = NT_ARENA_ADD(arena, cpu->incident_start, (size_t)a->neurons + 1);
    uint32_t *incident = NT_ARENA_ADD(arena, cpu->incident, 2 * (size_t)a->slots);
    if (!start || !incident)
        return false;
    for (uint32_t slot = 0; slot < a->slots; ++slot) {
        ++start[slots[slot].source];
        ++start[slots[slot].target];
    }
    nt_buckets_open(start, a->neurons);
    for (uint32_t slot = 0; slot < a->slots; ++slot) {
        incident[start[slots[slot].source]++] = slot;
        incident[start[slots[slot].target]++] = slot;
    }
    nt_buckets_close(start, a->neurons);
    return true;
}

bool nt_lif_lay_out_cpu(nt_lif_arguments *a, const nt_lif_network *network,
                        const uint32_t *edge_codes, unsigned threads, nt_arena *arena) {
    nt_lif_cpu *cpu = NT_ARENA_ADD(arena, a->cpu, 1);
    if (!cpu)
        return false;
    cpu->part_count = threads;
    nt_lif_part *parts = NT_ARENA_ADD(arena, cpu->parts, threads);
    if (!parts || !NT_ARENA_ADD(arena, cpu->bias, a->neurons) ||
        !NT_ARENA_ADD(arena, cpu->kicked, a->kicks))
        return false;
    for (size_t index = 0; index < threads; ++index) {
        nt_lif_part *part = &parts[index];
        part->first = (uint32_t)(a->tiles * index / threads * NT_LIF_TILE);
        part->end =
            (uint32_t)nt_min_size(a->tiles * (index + 1) / threads * NT_LIF_TILE, a->neurons);
        if (!lay_out_part(part, a, &network->rows, edge_codes, arena))
            return false;
    }
    return !a->slots || lay_out_incident(cpu, a, network->slots, arena);
}
