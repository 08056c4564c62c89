/* Finds the layers that a GPU can take through its registers. See nt_rollout_network. */
#include <string.h>

#include "graphs/plan/rollout/parts.h"

static bool is_narrow_layer(const nt_listed_instruction *l) {
    return l && l->packing && l->packing->layer.weight->element == NT_ELEMENT_F32 &&
           nt_max_size(l->instruction.size, l->instruction.operands[1]) <=
               (size_t)NT_WIDEST_TILES * NT_TILE;
}

static bool hands_on(const nt_listed_instruction *l, const uint8_t *reads) {
    const nt_instruction *in = &l->instruction;
    return is_narrow_layer(l) && is_narrow_layer(l->next) &&
           nt_half_fuses((nt_function)in->function) && nt_is_read_once(in, reads) &&
           l->next->instruction.operands[0] == in->to &&
           l->next->instruction.operands[1] == in->size;
}

/* Returns 0 unless it ends in a linear layer. */
static uint32_t layers_from(const nt_listed_instruction *first, const uint8_t *reads) {
    uint32_t count = 1;
    const nt_listed_instruction *l = first;
    for (; hands_on(l, reads) && l->instruction.function == first->instruction.function;
         l = l->next)
        ++count;
    return count > 1 && l->instruction.function == NT_LINEAR ? count : 0;
}

const nt_listed_instruction *nt_rollout_find_network(const nt_rollout *r, const uint8_t *reads,
                                                     nt_rollout_network *network) {
    const nt_listed_instruction *first = NULL;
    for (const nt_listed_instruction *l = r->sections[NT_SECTION_STEP].first; l; l = l->next) {
        const uint32_t layers = layers_from(l, reads);
        first = layers > network->layers ? l : first;
        network->layers = (uint32_t)nt_max_size(layers, network->layers);
    }
    if (!first)
        return NULL;
    nt_packing *last = &first->packing->packing;
    const nt_listed_instruction *l = first;
    for (uint32_t i = 0; l && i < network->layers; ++i, l = l->next) {
        last = &l->packing->packing;
        last->input_tiles = last->output_tiles = NT_WIDEST_TILES;
    }
    const size_t tiles =
        nt_divide_up(nt_max_size(first->instruction.operands[1], last->outputs), NT_TILE);
    network->tiles = tiles > 2 ? NT_WIDEST_TILES : (uint32_t)tiles;
    first->packing->packing.input_tiles = last->output_tiles = network->tiles;
    return first;
}

/* Returns whether `term` is of the layer's outputs, and can have them as its first operand. */
static bool take_term(const nt_instruction *layer, const nt_instruction *term, nt_instruction *to) {
    const unsigned place = nt_operand_from(layer, term);
    const bool is_sum = nt_is_slot(term, 1, NT_SLOT_ONE) && nt_is_slot(term, 2, NT_SLOT_ONE);
    if (term->kind != NT_DO_TERM || place == NT_OPERANDS || (place == NT_ADDEND && !is_sum))
        return false;
    *to = *term;
    nt_take_operand(to, place, term, 0);
    return true;
}

/* The spare instruction at the table's end moves up too. */
static void take_carry(nt_instruction *table, nt_rollout_program *program) {
    nt_rollout_network *network = &program->network;
    for (uint32_t i = program->starts[NT_SECTION_CARRY]; i < program->starts[NT_SECTION_FINAL];
         ++i) {
        if (table[i].operands[0] != network->term.to || table[i].size != network->term.size)
            continue;
        network->carried_to = table[i].to;
        memmove(table + i, table + i + 1, (program->starts[NT_SECTIONS] - i) * sizeof *table);
        --program->starts[NT_SECTION_FINAL];
        --program->starts[NT_SECTIONS];
        return;
    }
}

void nt_rollout_fuse_network(const nt_listed_instruction *first, const uint8_t *reads,
                             nt_instruction *table, nt_rollout_program *program) {
    nt_rollout_network *network = &program->network;
    network->first = program->starts[NT_SECTION_STEP];
    while (table[network->first].to != first->instruction.to)
        ++network->first;
    network->end = network->first + network->layers;
    const nt_instruction *last = &table[network->end - 1];
    network->term = nt_empty_term(NT_DO_TERM, last->to, last->size);
    if (network->end < program->starts[NT_SECTION_CARRY] && nt_is_read_once(last, reads) &&
        take_term(last, last + 1, &network->term))
        ++network->end;
    for (size_t i = 0;
         i < NT_COUNT(network->followers) && network->end < program->starts[NT_SECTION_CARRY] &&
         table[network->end].kind <= NT_DO_COST && table[network->end].size <= NT_TILE;
         ++i)
        network->followers[i] = table[network->end++];
    take_carry(table, program);
}
