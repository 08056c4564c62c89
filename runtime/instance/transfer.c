/* Sorts tensors by how they change, and copies them within a budget. */
#include "runtime/instance/transfer.h"

#include <stdlib.h>
#include <string.h>

void nt_transfer_add(nt_transfer *transfer, nt_move_list *list, nt_move move) {
    if (!nt_reserve(&list->moves, &list->capacity, list->count + 1, sizeof move))
        transfer->exhausted = true;
    else if (move.bytes)
        list->moves[list->count++] = move;
}

/* Then holding the updates back keeps a tensor still, while it is copied over several ticks. */
static bool changes_only_at_updates(const nt_tensor *tensor) {
    const nt_node *updater = tensor->node->plan->updater;
    if (tensor->flags & NT_TENSOR_TRAINABLE)
        return !tensor->claim || tensor->claim->learner == updater;
    return tensor->node == updater && !(tensor->flags & NT_TENSOR_OF_TICKS);
}

void nt_transfer_add_tensor(nt_transfer *transfer, void *to, const nt_tensor *from) {
    const nt_move move = {to, nt_tensor_data(from), from->bytes};
    const bool trained = changes_only_at_updates(from);
    const bool is_ring = from->flags & NT_TENSOR_RING;
    if (!transfer->gradual || !(is_ring || trained)) {
        nt_transfer_add(transfer, &transfer->at_once, move);
    } else if (!is_ring) {
        nt_transfer_add(transfer, &transfer->trained, move);
    } else if (nt_reserve(&transfer->paces, &transfer->pace_capacity, transfer->rings.count + 1,
                          sizeof *transfer->paces)) {
        transfer->paces[transfer->rings.count] =
            (nt_ring_pace){from->shape[0], nt_beat_every(from->node->beat)};
        nt_transfer_add(transfer, &transfer->rings, move);
    } else {
        transfer->exhausted = true;
    }
}

static void copy_part(const nt_move *move, size_t first, size_t bytes) {
    memcpy((char *)move->to + first, (const char *)move->from + first, bytes);
}

static bool go_on(nt_move_list *list, size_t budget) {
    while (list->next < list->count && budget) {
        const nt_move *move = &list->moves[list->next];
        const size_t bytes = nt_min_size(move->bytes - list->next_byte, budget);
        copy_part(move, list->next_byte, bytes);
        budget -= bytes;
        list->next_byte = (list->next_byte + bytes) % move->bytes;
        list->next += !list->next_byte;
    }
    return list->next == list->count;
}

bool nt_transfer_rings(nt_transfer *transfer, uint64_t tick, size_t budget) {
    nt_move_list *rings = &transfer->rings;
    for (size_t i = 0; i < rings->next + (rings->next_byte != 0); ++i) {
        const size_t depth = transfer->paces[i].depth;
        const uint64_t rows = nt_divide_up(tick, transfer->paces[i].every);
        const size_t row_bytes = rings->moves[i].bytes / depth;
        copy_part(&rings->moves[i], (rows + depth - 1) % depth * row_bytes, row_bytes);
    }
    return go_on(rings, budget);
}

bool nt_transfer_trained(nt_transfer *transfer, size_t budget) {
    return go_on(&transfer->trained, budget);
}

void nt_transfer_restart(nt_transfer *transfer) {
    transfer->rings.next = transfer->rings.next_byte = 0;
    transfer->trained.next = transfer->trained.next_byte = 0;
}

void nt_transfer_release(nt_transfer *transfer) {
    free(transfer->at_once.moves);
    free(transfer->own.moves);
    free(transfer->trained.moves);
    free(transfer->rings.moves);
    free(transfer->paces);
    *transfer = (nt_transfer){0};
}
