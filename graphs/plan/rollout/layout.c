/* Merges neighbouring instructions, and turns the lists into the tables that kernels read. */
#include <stdlib.h>

#include "graphs/plan/rollout/parts.h"

#define LEAST_HALF_WEIGHTS 64 /* a smaller layer is as quick in f32 */

static void count_reads(uint8_t *reads, uint32_t first, size_t count) {
    for (size_t i = first; i < first + count; ++i)
        reads[i] = (uint8_t)(reads[i] + (reads[i] < UINT8_MAX));
}

static void count_operands(const nt_instruction *in, uint8_t *reads) {
    if (in->kind >= NT_DO_FOLD) {
        count_reads(reads, in->operands[0],
                    (size_t)in->operands[1] * (in->kind == NT_DO_FOLD ? in->size : 1));
        return;
    }
    const unsigned operands = in->kind == NT_DO_UNARY    ? 1
                              : in->kind == NT_DO_BINARY ? 2
                                                         : NT_OPERANDS;
    for (unsigned i = 0; i < operands; ++i)
        count_reads(reads, in->operands[i], in->broadcasts >> i & 1 ? 1 : in->size);
}

/* Appends those that are not 1, and returns how many there then are. */
static unsigned take_factors(nt_instruction *to, unsigned count, const nt_instruction *from,
                             unsigned but) {
    for (unsigned i = 0; i < NT_ADDEND; ++i) {
        if (i != but && !nt_is_slot(from, i, NT_SLOT_ONE) && count++ < NT_ADDEND)
            nt_take_operand(to, count - 1, from, i);
    }
    return count;
}

/* Has `later` do the work of the term before it too, if one term can hold both. */
static bool merge_terms(const nt_instruction *earlier, nt_instruction *later) {
    const unsigned place = nt_operand_from(earlier, later);
    if (place == NT_OPERANDS)
        return false;
    nt_instruction merged = nt_empty_term(later->kind, later->to, later->size);
    nt_instruction rest = merged;
    const unsigned others = take_factors(&rest, 0, later, place);
    const unsigned factors = take_factors(&merged, 0, earlier, NT_ADDEND);
    const bool is_product = nt_is_slot(earlier, NT_ADDEND, NT_SLOT_ZERO);
    if (place == NT_ADDEND && is_product && others == 1)
        nt_take_operand(&merged, NT_ADDEND, &rest, 0);
    else if (place < NT_ADDEND && is_product &&
             take_factors(&merged, factors, later, place) <= NT_ADDEND)
        nt_take_operand(&merged, NT_ADDEND, later, NT_ADDEND);
    else if (place < NT_ADDEND && !others && nt_is_slot(later, NT_ADDEND, NT_SLOT_ZERO))
        nt_take_operand(&merged, NT_ADDEND, earlier, NT_ADDEND);
    else
        return false;
    *later = merged;
    return true;
}

/* Returns the end of what it has written. Carries keep their order, and are not merged. */
static nt_instruction *list_section(const nt_rollout *r, nt_section section, const uint8_t *reads,
                                    nt_instruction *to) {
    const nt_instruction *start = to;
    for (const nt_listed_instruction *l = r->sections[section].first; l; l = l->next) {
        nt_instruction in = l->instruction;
        in.kind = l->packing && l->packing->packing.input_tiles ? NT_DO_HALF_PRODUCT : in.kind;
        in.weights = l->packing ? l->packing->packing.to : 0;
        while (to > start && section != NT_SECTION_CARRY && to[-1].kind == NT_DO_TERM &&
               in.kind <= NT_DO_COST && nt_is_read_once(&to[-1], reads) &&
               merge_terms(&to[-1], &in))
            --to;
        *to++ = in;
    }
    return to;
}

/* How often each slot is read, or NULL. Adds the number of instructions to `*count`. */
static uint8_t *count_all_reads(const nt_rollout *r, size_t *count) {
    uint8_t *reads = nt_allocate(r->slots, 1);
    for (nt_section section = 0; reads && section < NT_SECTIONS; ++section) {
        for (const nt_listed_instruction *l = r->sections[section].first; l; l = l->next, ++*count)
            count_operands(&l->instruction, reads);
    }
    return reads;
}

/* An rls's weights may be large and cancel, so they stay in f32. */
static bool suits_halves(const nt_listed_packing *l) {
    return !l->ranges && l->layer.weight->element == NT_ELEMENT_F32 &&
           (size_t)l->packing.inputs * l->packing.outputs >= LEAST_HALF_WEIGHTS;
}

bool nt_rollout_lay_out(nt_rollout *r, bool halves, nt_rollout_program *program) {
    nt_arena *arena = &r->planner->arena;
    size_t count = 1;
    uint8_t *reads = count_all_reads(r, &count);
    *program = (nt_rollout_program){.slots = r->slots};
    const nt_listed_instruction *network =
        reads && halves ? nt_rollout_find_network(r, reads, &program->network) : NULL;
    size_t floats = 0;
    bool any_halves = false;
    for (nt_listed_packing *l = r->packings; l; l = l->next, ++program->packing_count) {
        nt_packing *p = &l->packing;
        if (halves && !p->input_tiles && suits_halves(l)) {
            p->input_tiles = (uint32_t)nt_divide_up(p->inputs, NT_TILE);
            p->output_tiles = (uint32_t)nt_divide_up(p->outputs, NT_TILE);
        }
        p->to = (uint32_t)floats;
        floats += nt_packing_floats(p);
        any_halves |= p->input_tiles > 0;
    }
    for (const nt_listed_load *load = r->loads; load; load = load->next)
        program->load_count += load->to.size;
    program->packed_floats = (uint32_t)floats;
    NT_ARENA_SCRATCH(arena, program->packed, floats + 1);
    nt_instruction *table = reads ? NT_ARENA_ADD(arena, program->instructions, count) : NULL;
    arena->exhausted |= !table || floats > NT_MAX_VALUES;
    for (nt_section section = 0; table && section < NT_SECTIONS; ++section)
        program->starts[section + 1] =
            (uint32_t)(list_section(r, section, reads, table + program->starts[section]) - table);
    if (table && network)
        nt_rollout_fuse_network(network, reads, table, program);
    free(reads);
    return any_halves;
}

static const float *address_of(const nt_listed_load *load, const nt_emitter *emitter,
                               const float *packed) {
    if (load->signal)
        return nt_emit_address(emitter, load->signal);
    if (load->input_offset)
        return nt_emit_input(emitter, load->input_offset);
    if (load->packing)
        return packed + load->packing->packing.to;
    return load->binding ? nt_bound_address(load->binding) : NULL;
}

void nt_rollout_emit_loads(const nt_rollout *r, nt_emitter *emitter, nt_rollout_program *program) {
    nt_slot_load *to = NT_ARENA_ADD(emitter->tables, program->loads, program->load_count);
    for (const nt_listed_load *load = r->loads; to && load; load = load->next) {
        const float *from = address_of(load, emitter, program->packed);
        for (uint32_t i = 0; i < load->to.size; ++i)
            *to++ = (nt_slot_load){from ? from + i : NULL, load->number,
                                   (load->to.first + i) & INT32_MAX, load->is_memory};
    }
}

void nt_rollout_emit_packings(const nt_rollout *r, nt_emitter *emitter,
                              nt_rollout_program *program) {
    nt_packing *p = NT_ARENA_ADD(emitter->tables, program->packings, program->packing_count);
    for (const nt_listed_packing *l = r->packings; p && l; l = l->next, ++p) {
        const nt_rollout_layer *layer = &l->layer;
        *p = l->packing;
        p->ranges = nt_tensor_data(l->ranges);
        if (l->ranges)
            continue;
        if (layer->weight->element == NT_ELEMENT_F64) {
            p->wide = (double *)nt_tensor_data(layer->weight) +
                      (size_t)layer->first_row * (p->inputs + 1);
            continue;
        }
        p->weights = (float *)nt_tensor_data(layer->weight) + (size_t)layer->first_row * p->inputs;
        p->bias = layer->bias ? (float *)nt_tensor_data(layer->bias) + layer->first_row : NULL;
    }
}
