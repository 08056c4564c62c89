/* Keeps the past in rings, and cuts windows out of them to train on.
 *
 * A window never crosses a reset. One that would starts at the reset instead, and its steps past
 * the end have no label. */
#ifndef NT_KERNELS_REPLAY_REPLAY_H
#define NT_KERNELS_REPLAY_REPLAY_H

#include "kernels/optim/survey.h"
#include "kernels/support/clock.h"
#include "kernels/support/random.h"
#include "kernels/support/tasks.h"

NT_BEGIN_C

/* Writes this tick's row. */
typedef struct nt_record_arguments {
    const nt_clock *clock;
    const float *from;
    nt_ring ring;
    bool scrubs; /* a value that is not finite becomes 0 */
} nt_record_arguments;

NT_SHARED size_t nt_record_tasks(const nt_record_arguments *a) {
    return nt_pieces(1, a->ring.width);
}

/* Words are copied as such, since a clock is recorded too. */
NT_SHARED void nt_record_task(const nt_record_arguments *a, size_t index) {
    nt_piece piece = nt_piece_at(index, a->ring.width);
    const uint32_t exponent = 0x7f800000;
    nt_word *to = (nt_word *)nt_ring_row(a->ring, a->clock->tick, 0);
    NT_ACROSS(i, piece.begin, piece.end) {
        const uint32_t word = ((const nt_word *)a->from)[i];
        to[i] = a->scrubs && (word & exponent) == exponent ? 0 : word;
    }
}

typedef struct nt_window {
    uint64_t start;
    uint32_t stream;
    uint32_t length; /* 0 while there is no label yet */
} nt_window;

/* Chooses the windows. The random ones follow from the seed and the tick. */
typedef struct nt_pick_arguments {
    uint32_t count;
    uint32_t latest; /* the first so many are each stream's newest */
    uint32_t streams;
    uint32_t steps;
    uint32_t horizon;
    uint32_t choices; /* how many ticks the others can end at */
    uint64_t seed;
    const nt_clock *clock;
    nt_ring clocks;
    nt_window *windows;
    nt_clock *window_clock; /* gets their ages */
} nt_pick_arguments;

NT_SHARED const nt_clock *nt_clock_at(nt_ring clocks, uint64_t tick) {
    return (const nt_clock *)nt_ring_row(clocks, tick, 0);
}

/* An empty row also reads as tick 0, so tick 1's row tells whether tick 0 was recorded. */
NT_SHARED bool nt_clock_was_recorded(nt_ring clocks, uint64_t tick) {
    const uint64_t telling = tick ? tick : 1;
    return nt_clock_at(clocks, telling)->tick == telling;
}

/* How far before `newest` a window ends. A replay that began with an edit has nothing before that,
 * which its clocks show. Drawing again below each miss keeps the choice even. */
NT_SHARED uint32_t nt_pick_back(const nt_pick_arguments *a, uint64_t newest, uint64_t random) {
    uint32_t back = (uint32_t)random % (newest < a->choices ? (uint32_t)newest + 1 : a->choices);
    while (back && !nt_clock_was_recorded(a->clocks, newest - back)) {
        random = nt_mix(random);
        back = (uint32_t)random % back;
    }
    return back;
}

NT_SHARED size_t nt_pick_tasks(const nt_pick_arguments *a) {
    return nt_pieces(1, a->count);
}

NT_SHARED void nt_pick_task(const nt_pick_arguments *a, size_t index) {
    nt_piece piece = nt_piece_at(index, a->count);
    const uint64_t now = a->clock->tick;
    NT_ACROSS(i, piece.begin, piece.end) {
        nt_window window = {0, i < a->latest ? i : 0, 0};
        uint32_t age = 0;
        if (now >= a->horizon) {
            uint64_t end = now - a->horizon;
            if (i >= a->latest) {
                uint64_t random = nt_mix(nt_mix(a->seed + now) + i);
                window.stream = (uint32_t)(random >> 32) % a->streams;
                end -= nt_pick_back(a, end, random);
            }
            age = nt_clock_streams(nt_clock_at(a->clocks, end))[window.stream].age;
            window.length = (uint32_t)nt_min_size(a->steps, age + 1);
            window.start = end + 1 - window.length;
            age -= window.length - 1;
        }
        a->windows[i] = window;
        nt_clock_streams(a->window_clock)[i].age = age;
    }
}

typedef enum nt_gather_kind {
    NT_GATHER_STEPS,  /* the window's own ticks */
    NT_GATHER_BEFORE, /* the `steps` ticks before it, which make a ring as of tick 0 */
    NT_GATHER_LABELS, /* the ticks `horizon` later, or NaN where there is nothing to learn */
} nt_gather_kind;

typedef struct nt_gather_arguments {
    nt_gather_kind kind;
    uint32_t steps;
    uint32_t count;
    uint32_t size;
    uint32_t horizon;
    uint32_t scored; /* how many of a window's last steps have labels */
    const nt_window *windows;
    nt_ring from;
    nt_ring clocks;
    const nt_channel_survey *surveys; /* [size], to tame wild values by; or NULL */
    const nt_survey_status *survey_status;
    float *to; /* [steps, count, size] */
} nt_gather_arguments;

NT_SHARED const float *nt_gather_row(const nt_gather_arguments *a, nt_window window,
                                     uint32_t step) {
    if (a->kind == NT_GATHER_BEFORE)
        return nt_ring_row(a->from, window.start, a->steps - step);
    if (a->kind == NT_GATHER_STEPS)
        return nt_ring_row(a->from, window.start + (step < window.length ? step : 0), 0);
    uint64_t tick = window.start + step + a->horizon;
    if (step >= window.length || step + a->scored < window.length ||
        !nt_clock_teaches(nt_clock_at(a->clocks, tick), window.stream, a->horizon))
        return NULL;
    return nt_ring_row(a->from, tick, 0);
}

NT_SHARED size_t nt_gather_tasks(const nt_gather_arguments *a) {
    return nt_pieces((size_t)a->steps * a->count, a->size);
}

NT_SHARED void nt_gather_task(const nt_gather_arguments *a, size_t index) {
    nt_piece piece = nt_piece_at(index, a->size);
    nt_window window = a->windows[(uint32_t)piece.row % a->count];
    const float *from = nt_gather_row(a, window, (uint32_t)piece.row / a->count);
    const bool tames = a->surveys && (double)window.start >= a->survey_status->first_tick;
    NT_ACROSS(i, piece.begin, piece.end) {
        const float value = from ? from[(size_t)window.stream * a->size + i] : NAN;
        a->to[piece.row * a->size + i] = tames ? nt_survey_tame(&a->surveys[i], value) : value;
    }
}

NT_KERNEL_DECLARE(record);
NT_KERNEL_DECLARE(pick);
NT_KERNEL_DECLARE(gather);

NT_END_C

#endif
