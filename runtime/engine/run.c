/* nt_run: ticks at the model's cadence, or as fast as possible. */
#include "kernels/support/processor.h"
#include "runtime/engine/change.h"
#include "runtime/engine/settle.h"
#include "runtime/engine/tick.h"
#include "runtime/engine/warming.h"
#include "runtime/engine/withhold.h"
#include "runtime/system/realtime.h"

#define DEFAULT_SPIN_NS (200 * NT_MICROSECOND_NS)

typedef struct run {
    nt_engine *engine;
    nt_run_options options;
    uint64_t remaining; /* ticks that have not been given their inputs */
    bool ended;
    nt_warming warming;
    uint64_t generation; /* of the model that `warming` is about */
    bool acts_cold;      /* this tick follows a sleep, with no warming */
    nt_cue *cue;         /* of the plugin that is the clock, or NULL */
    bool cued;           /* that started the latest tick */
} run;

static bool pace_is_allowed(const run *r) {
    return r->options.pace == NT_PACE_REAL_TIME ||
           nt_plugins_allow_any_pace(r->engine->plugins, &r->engine->failure);
}

/* An edit may bring in a plugin that forbids the pace. */
static bool goes_on(run *r) {
    r->ended = r->ended || !r->remaining || !pace_is_allowed(r) ||
               atomic_load_explicit(&r->engine->io.stop, memory_order_relaxed);
    return !r->ended;
}

/* Returns whether the tick should run. */
static bool begin_tick(run *r, uint64_t tick) {
    if (goes_on(r) && r->options.before && !r->options.before(r->engine, tick, r->options.user))
        r->ended = true;
    r->remaining -= !r->ended;
    return !r->ended;
}

static void report_tick(run *r) {
    if (r->options.after && !r->options.after(r->engine, r->engine->io.tick - 1, r->options.user))
        r->ended = true;
}

static bool finish_tick(run *r) {
    if (!(r->options.pace == NT_PACE_REAL_TIME ? nt_engine_act : nt_engine_act_ahead)(r->engine))
        return false;
    report_tick(r);
    return nt_engine_prepare(r->engine);
}

static bool run_free(run *r) {
    while (begin_tick(r, r->engine->io.tick)) {
        if (!finish_tick(r))
            return false;
    }
    return true;
}

/* It spins for a cue only if asked to, since the thread that brings the cue may need this core. */
static int64_t wait_until(run *r, int64_t deadline, int64_t spin) {
    const atomic_bool *stop = &r->engine->io.stop;
    if (r->cue)
        return nt_cue_wait(r->cue, deadline, r->options.spin_ns > 0 || !r->cued ? spin : 0, stop);
    return nt_wait_until(deadline, spin, stop);
}

/* Sleeps, warms the caches if there is time, and spins. Returns the time on arriving, which a cue
 * makes early. */
static int64_t await_deadline(run *r, int64_t deadline) {
    nt_engine *engine = r->engine;
    if (r->generation != engine->info.generation)
        r->warming = (nt_warming){0};
    r->generation = engine->info.generation;
    const int64_t lead = nt_warming_lead_ns(&r->warming, engine->info.period_ns);
    const int64_t spin = r->options.spin_ns > 0 ? r->options.spin_ns : DEFAULT_SPIN_NS;
    r->acts_cold = engine->backend->calls->warm && deadline - nt_now_ns() - lead > spin;
    if (!r->acts_cold)
        return wait_until(r, deadline, spin);
    const int64_t woke = wait_until(r, deadline - spin - lead, 0);
    if (r->cue && nt_cue_is_given(r->cue))
        return woke;
    if (lead && nt_warming_fits(&r->warming, deadline - woke)) {
        nt_engine_warm(engine);
        nt_warming_note(&r->warming, nt_now_ns() - woke);
        r->acts_cold = false;
    }
    return wait_until(r, deadline, spin + lead);
}

static void count_overrun(nt_statistics *statistics, uint64_t missed) {
    nt_counter_add(&statistics->overruns, missed > 0);
    nt_counter_add(&statistics->skipped_periods, missed);
}

static bool finish_timed_tick(run *r, int64_t late) {
    if (!finish_tick(r))
        return false;
    if (r->acts_cold)
        nt_warming_note(&r->warming, r->engine->progress.act_ns);
    nt_histogram_add(&r->engine->statistics.wake, late);
    return true;
}

/* Each of the next two runs a tick that began to be due at `*deadline`, and moves that on. */
static bool tick_on_time(run *r, int64_t *deadline, int64_t woke) {
    nt_engine *engine = r->engine;
    const int64_t period = engine->info.period_ns;
    if (!begin_tick(r, engine->io.tick))
        return true;
    /* These inputs may have been read after the skipped periods, or before them. */
    const int64_t missed_early = (nt_now_ns() - *deadline) / period;
    if (missed_early > 0)
        nt_engine_note_skip(engine, (uint64_t)missed_early);
    if (!finish_timed_tick(r, woke - *deadline))
        return false;
    const int64_t missed = (nt_now_ns() - *deadline) / period;
    count_overrun(&engine->statistics, (uint64_t)missed);
    if (missed > 0)
        nt_engine_note_skip(engine, (uint64_t)(missed - missed_early));
    *deadline += (missed + 1) * period;
    return true;
}

/* The cues are the model's time, so only one that got no tick of its own is a skipped period. */
static bool tick_on_cue(run *r, int64_t *deadline) {
    nt_engine *engine = r->engine;
    const uint32_t cues = nt_cue_take(r->cue, deadline);
    const int64_t late = nt_now_ns() - *deadline;
    const uint32_t missed = r->cued ? cues - 1 : 0;
    r->cued = true;
    *deadline += engine->info.period_ns;
    if (!begin_tick(r, engine->io.tick))
        return true;
    count_overrun(&engine->statistics, missed);
    if (missed)
        nt_engine_note_skip(engine, missed);
    return finish_timed_tick(r, late);
}

/* Spins for as long after a cue was expected as before, and then sleeps. If it does not come, the
 * next tick is due at once. */
static int64_t await_late_cue(run *r, int64_t *deadline) {
    const int64_t period = r->engine->info.period_ns;
    if (r->options.spin_ns > 0)
        wait_until(r, *deadline + r->options.spin_ns, r->options.spin_ns);
    const int64_t woke = wait_until(r, *deadline - period + r->cue->patience_ns, 0);
    r->cued = nt_cue_is_given(r->cue);
    if (!r->cued && goes_on(r)) {
        if (woke - *deadline >= period)
            nt_engine_note_skip(r->engine, (uint64_t)((woke - *deadline) / period));
        *deadline = woke;
    }
    return woke;
}

static bool run_real_time(run *r) {
    bool good = true;
    for (int64_t deadline = nt_now_ns(); good && goes_on(r);) {
        nt_cue *cue = nt_plugins_cue(r->engine->plugins);
        /* What a clock has cued before this run, or before an edit brought it in, is past. */
        if (cue && cue != r->cue)
            nt_cue_take(cue, &(int64_t){0});
        r->cued &= cue != NULL;
        r->cue = cue;
        int64_t woke = await_deadline(r, deadline);
        if (r->cued)
            woke = await_late_cue(r, &deadline);
        good = cue && nt_cue_is_given(cue) ? tick_on_cue(r, &deadline)
                                           : tick_on_time(r, &deadline, woke);
    }
    return good;
}

/* Returns how many of the bank's frames got their inputs. */
static size_t fill_bank(run *r, const nt_frames *bank, uint64_t first_tick) {
    size_t filled = 0;
    for (; filled < bank->count && begin_tick(r, first_tick + filled); ++filled)
        nt_engine_fill_frame(r->engine, nt_frames_at(bank, filled));
    return filled;
}

static bool finish_span(run *r, unsigned bank, int64_t *since) {
    nt_engine *engine = r->engine;
    nt_backend *backend = engine->backend;
    if (!nt_engine_checked(engine, backend->calls->span_wait(backend, bank, &engine->failure)))
        return false;
    const nt_frames *frames = &backend->banks[bank];
    int64_t now = nt_now_ns();
    for (size_t i = 0; i < frames->count; ++i) {
        nt_histogram_add(&engine->statistics.act, (now - *since) / (int64_t)frames->count);
        nt_engine_show_frame(engine, nt_frames_at(frames, i));
        nt_engine_read_scores(engine, engine->instance, engine->io.outputs, engine->io.tick - 1);
        nt_stream_note_tick(engine->stream, &engine->io, nt_frames_at(frames, i).inputs);
        report_tick(r);
    }
    *since = now;
    return true;
}

/* Runs the frames of a bank that did not fill, one by one. They were all written for this model, so
 * no boundary comes between them. */
static bool finish_singly(run *r, const nt_frames *bank, size_t filled) {
    nt_engine *engine = r->engine;
    for (size_t i = 0; i < filled; ++i) {
        if (!nt_engine_act_filled(engine, nt_frames_at(bank, i).inputs))
            return false;
        engine->progress.boundary_due = false;
        report_tick(r);
    }
    return nt_engine_settle(engine);
}

/* The host fills one bank while the device works through the other. That goes on until the run ends
 * or a change waits, but for at least one bank. */
static bool run_spans(run *r) {
    nt_engine *engine = r->engine;
    nt_backend *backend = engine->backend;
    int64_t since = nt_now_ns();
    size_t in_flight = 0;
    for (unsigned bank = 0;; bank = (bank + 1) % NT_BANKS) {
        const nt_frames *frames = &backend->banks[bank];
        size_t filled = in_flight && engine->handover.offered
                            ? 0
                            : fill_bank(r, frames, engine->io.tick + in_flight);
        bool whole = filled == frames->count;
        if (whole &&
            !nt_engine_checked(engine, backend->calls->span_start(backend, bank, &engine->failure)))
            return false;
        if (in_flight && !finish_span(r, (bank + NT_BANKS - 1) % NT_BANKS, &since))
            return false;
        if (!whole)
            return finish_singly(r, frames, filled);
        in_flight = filled;
    }
}

/* An edit may give the model spans, or take them away. A plugin may close the loop. */
static bool run_open_loop(run *r) {
    nt_engine *engine = r->engine;
    bool good = nt_engine_prepare(engine);
    while (good && goes_on(r)) {
        if (engine->backend->banks[0].count && !engine->plugins->count)
            good =
                nt_engine_finish(engine) && run_spans(r) && nt_engine_pass_boundary(engine, true);
        else
            good = !begin_tick(r, engine->io.tick) || finish_tick(r);
    }
    return good;
}

static bool run_paced(run *r) {
    switch (r->options.pace) {
    case NT_PACE_REAL_TIME:
        /* The run leaves no act armed behind it. */
        return nt_engine_prepare(r->engine) && run_real_time(r) &&
               (!r->engine->backend->arms || nt_engine_finish(r->engine));
    case NT_PACE_FREE:
        return run_free(r);
    case NT_PACE_OPEN_LOOP:
        r->engine->io.driver = NT_DRIVEN_OPEN_LOOP;
        return run_open_loop(r);
    }
    return nt_engine_refuse(r->engine, "%d is not a pace", (int)r->options.pace);
}

nt_status nt_run(nt_engine *engine, const nt_run_options *options) {
    run r = {.engine = engine};
    if (!nt_engine_outside_run(engine, "nt_run") ||
        !nt_read_sized(&r.options, sizeof r.options, options, "nt_run_options", &engine->failure) ||
        !nt_engine_settle(engine))
        return nt_engine_status(engine, false);
    r.remaining = r.options.ticks ? r.options.ticks : UINT64_MAX;
    nt_realtime realtime = {.pin = r.options.pin,
                            .cpu = r.options.cpu,
                            .priority = r.options.priority,
                            .lock_memory = r.options.lock_memory,
                            .workers = engine->hardware.workers};
    engine->io.driver =
        r.options.pace == NT_PACE_REAL_TIME ? NT_DRIVEN_IN_REAL_TIME : NT_DRIVEN_FREE;
    bool ran =
        nt_realtime_enter(&realtime, &engine->failure) && run_paced(&r) && pace_is_allowed(&r);
    nt_realtime_leave(&realtime);
    engine->io.driver = NT_DRIVEN_BY_HOST;
    atomic_store(&engine->io.stop, false);
    return nt_engine_status(engine, ran);
}

void nt_stop(nt_engine *engine) {
    atomic_store(&engine->io.stop, true);
}
