/* Lists a plan's beats, and keeps their clocks. */
#include "graphs/plan/beats.h"

nt_beat *nt_beats_add(nt_beats *beats, nt_beat wanted) {
    nt_beat *beat = beats->items;
    for (; beat < beats->items + beats->count; ++beat) {
        if (beat->every == wanted.every && beat->phase == wanted.phase &&
            beat->updates == wanted.updates)
            return beat;
    }
    if (beats->count == NT_MAX_BEATS)
        return NULL;
    *beat = wanted;
    beat->bit = 1U << beats->count++;
    beats->of_nodes |= beat->updates ? 0 : beat->bit;
    return beat;
}

static bool implies(const nt_beat *a, const nt_beat *b) {
    return a->every % b->every == 0 && a->phase % b->every == b->phase &&
           (a->updates || !b->updates);
}

bool nt_beats_can_be_due(const nt_beats *beats, nt_due due) {
    const nt_beat *end = beats->items + beats->count;
    for (const nt_beat *a = beats->items; a < end; ++a) {
        for (const nt_beat *b = beats->items; due & a->bit && b < end; ++b) {
            if (!(due & b->bit) && implies(a, b))
                return false;
        }
    }
    return true;
}

/* `clean` is rounded up, so that it exceeds a horizon in runs just when it does so in ticks. */
void nt_beats_set_clocks(const nt_beats *beats, nt_due due, char *inputs, uint32_t streams) {
    const nt_clock *of_ticks = (const nt_clock *)inputs;
    for (const nt_beat *beat = beats->items; beat < beats->items + beats->count; ++beat) {
        if (!(due & beats->of_nodes & beat->bit))
            continue;
        const uint32_t every = nt_beat_every(beat);
        nt_clock *clock = (nt_clock *)(inputs + beat->clock_offset);
        *clock = (nt_clock){of_ticks->tick / every, of_ticks->learning, 0};
        for (uint32_t i = 0; i < streams; ++i) {
            const nt_stream_clock stream = nt_clock_streams(of_ticks)[i];
            nt_clock_streams(clock)[i] =
                (nt_stream_clock){stream.age / every, (uint32_t)nt_divide_up(stream.clean, every)};
        }
    }
}
