/* A run over whole arrays, with no Python between its ticks. */
#include <algorithm>
#include <cmath>
#include <cstring>
#include <deque>
#include <string>
#include <vector>

#include "runtime/api/blanks.h"
#include "tools/python/core/engine.hpp"

namespace {

/* A port, and its values at every tick. */
struct track {
    nt_port port;
    buffer values;
    track(nt_port own, nb::handle array, nt_type type) : port(own), values(array, type) {}
};

/* For each spike its tick and neuron, its step if it has one, and in a batch its stream. A deque
 * never has to move them. */
struct spike_track {
    nt_port port;
    std::vector<uint32_t> fired, steps;
    std::deque<int64_t> rows;
    size_t whole = 0; /* how much of `rows` is of ticks that are recorded whole */
};

struct recording {
    const engine &owner;
    uint64_t first_tick;
    size_t ticks;
    std::deque<track> inputs, outputs, losses;
    std::vector<spike_track> spikes;
    std::vector<uint64_t> labelled; /* each loss's count, as of the last look */
    size_t noted = 0;               /* the ticks that are recorded whole */
    bool exhausted = false;

    recording(const engine &e, size_t count)
        : owner(e), first_tick(nt_tick(e.get())), ticks(count) {}
};

char *row_of(const recording &r, const track &t, uint64_t tick) {
    return static_cast<char *>(t.values.data()) +
           (tick - r.first_tick) * (t.values.bytes() / r.ticks);
}

/* A loss comes with its tick's settle, or on a GPU with the next one. */
void note_losses(recording &r, const nt_engine *raw) {
    nt_loss loss;
    for (size_t i = 0; i < r.losses.size() && nt_loss_at(raw, i, &loss, sizeof loss); ++i) {
        if (loss.ticks != r.labelled[i] && loss.latest_tick - r.first_tick < r.ticks)
            std::memcpy(row_of(r, r.losses[i], loss.latest_tick), &loss.latest, sizeof loss.latest);
        r.labelled[i] = loss.ticks;
    }
}

/* The run ends here, not by its count, so that no two losses come between two looks. */
bool feed(nt_engine *raw, uint64_t tick, void *user) {
    auto &r = *static_cast<recording *>(user);
    note_losses(r, raw);
    if (r.owner.stopping || tick - r.first_tick == r.ticks)
        return false;
    for (const track &t : r.inputs)
        nt_write(raw, t.port, reinterpret_cast<float *>(row_of(r, t, tick)),
                 t.values.count() / r.ticks);
    return true;
}

size_t read_spikes(spike_track &t, nt_engine *raw) {
    size_t count = 0;
    nt_read_spike_times(raw, t.port, t.fired.data(), t.steps.data(), t.fired.size(), &count);
    if (count <= t.fired.size())
        return count;
    t.steps.resize(2 * count);
    t.fired.resize(2 * count);
    nt_read_spike_times(raw, t.port, t.fired.data(), t.steps.data(), t.fired.size(), &count);
    return count;
}

void note_spikes(recording &r, nt_engine *raw, uint64_t tick) try {
    for (spike_track &t : r.spikes) {
        const nt_port_info *info = nt_port_at(raw, t.port);
        const auto neurons = uint32_t(info->size / info->streams);
        for (size_t i = 0, count = read_spikes(t, raw); i < count; ++i) {
            t.rows.push_back(int64_t(tick));
            t.rows.push_back(t.fired[i] % neurons);
            if (info->steps)
                t.rows.push_back(t.steps[i]);
            if (info->streams > 1)
                t.rows.push_back(t.fired[i] / neurons);
        }
    }
} catch (const std::bad_alloc &) {
    r.exhausted = true;
}

bool note(nt_engine *raw, uint64_t tick, void *user) {
    auto &r = *static_cast<recording *>(user);
    if (r.exhausted)
        return false;
    for (const track &t : r.outputs)
        std::memcpy(row_of(r, t, tick), nt_view(raw, t.port), t.values.bytes() / r.ticks);
    note_losses(r, raw);
    note_spikes(r, raw, tick);
    if (r.exhausted)
        return false;
    for (spike_track &t : r.spikes)
        t.whole = t.rows.size();
    ++r.noted;
    return true;
}

/* Only the package's own copy of a table has blanks, so no array of the caller's is changed. */
void fill_blanks(const recording &r, nt_port port, const buffer &values) {
    auto *first = static_cast<float *>(values.data());
    const auto is_blank = [](const float &value) { return nt_is_blank(&value); };
    if (std::any_of(first, first + values.count(), is_blank) &&
        !nt_fill_blanks(r.owner.get(), port, {first, values.count() / r.ticks, r.ticks, nullptr}))
        throw std::bad_alloc();
}

void add_input(recording &r, nt_port port, nb::handle array) {
    const buffer &values = r.inputs.emplace_back(port, array, NT_F32).values;
    const nt_port_info *info = nt_port_at(r.owner.get(), port);
    if (values.rank() && values.extent(0) == r.ticks && values.count() == r.ticks * info->size &&
        (values.rank() < 3 || info->streams == 1 || values.extent(1) == info->streams)) {
        fill_blanks(r, port, values);
        return;
    }
    const std::string streams = info->streams > 1 ? std::to_string(info->streams) + ", " : "";
    raise_error(NT_ERROR_ARGUMENT, ("input '" + std::string(info->name) + "' needs the shape (" +
                                    std::to_string(r.ticks) + ", " + streams +
                                    std::to_string(info->size / info->streams) + ")")
                                       .c_str());
}

nb::dict add_outputs(recording &r, bool spikes) {
    nb::dict arrays;
    for (nt_port port = 0; const nt_port_info *info = nt_port_at(r.owner.get(), port); ++port) {
        if (info->type == NT_BIT && spikes)
            r.spikes.push_back({port, {}, {}, {}});
        if (info->type == NT_BIT || (info->kind != NT_PORT_OUTPUT && info->kind != NT_PORT_TAP))
            continue;
        const nb::object array = empty_array(
            info->streams > 1 ? nb::make_tuple(r.ticks, info->streams, info->size / info->streams)
                              : nb::make_tuple(r.ticks, info->size),
            info->type);
        arrays[info->name] = array;
        r.outputs.emplace_back(port, array, info->type);
    }
    return arrays;
}

nb::dict add_losses(recording &r) {
    nb::dict arrays;
    nt_loss loss;
    while (nt_loss_at(r.owner.get(), r.losses.size(), &loss, sizeof loss)) {
        const nb::object array = empty_array(nb::int_(r.ticks), NT_F64);
        arrays[loss.name] = array;
        const track &added = r.losses.emplace_back(NT_NO_PORT, array, NT_F64);
        std::fill_n(static_cast<double *>(added.values.data()), r.ticks, NAN);
        r.labelled.push_back(loss.ticks);
    }
    return arrays;
}

/* Spikes that there is no room to copy are left out, so that the rest of the recording is kept. */
nb::dict list_spikes(recording &r) {
    nb::dict arrays;
    for (spike_track &t : r.spikes) {
        const nt_port_info *info = nt_port_at(r.owner.get(), t.port);
        const size_t width = 2 + (info->steps != 0) + (info->streams > 1);
        try {
            const nb::object array = empty_array(nb::make_tuple(t.whole / width, width), NT_I64);
            std::copy_n(t.rows.begin(), t.whole,
                        static_cast<int64_t *>(buffer(array, NT_I64).data()));
            arrays[info->node] = array;
        } catch (const nb::python_error &) {
            r.exhausted = true;
        }
        t.rows.clear();
    }
    return arrays;
}

/* Returns the outputs, spikes and losses, the number of ticks in them, and an error or None. */
nb::tuple run(engine &e, nb::handle inputs, size_t ticks, bool real_time, bool spikes) {
    recording r(e, ticks);
    for_each_input(e, inputs, [&](nt_port port, nb::handle array) { add_input(r, port, array); });
    const nb::dict outputs = add_outputs(r, spikes);
    const nb::dict losses = add_losses(r);
    nt_run_options options = {};
    options.size = sizeof options;
    options.before = feed;
    options.after = note;
    options.user = &r;
    options.pace = real_time ? NT_PACE_REAL_TIME : NT_PACE_OPEN_LOOP;
    const nt_status status = !ticks ? NT_OK : e.without_gil([&](nt_engine *raw) {
        const nt_status ran = nt_run(raw, &options);
        return ran == NT_OK ? nt_finish(raw) : ran;
    });
    note_losses(r, e.get());
    const nb::dict fired = list_spikes(r);
    nb::object error = nb::none();
    if (status != NT_OK)
        error = make_error(status, nt_last_error(e.get()));
    else if (r.exhausted)
        error =
            make_error(NT_ERROR_MEMORY, "out of memory for the spikes; run fewer ticks at a time");
    return nb::make_tuple(outputs, fired, losses, r.noted, error);
}

} // namespace

void bind_run(nb::class_<engine> &type) {
    type.def("_run", run, nb::arg("inputs").none(), nb::arg("ticks"), nb::arg("real_time"),
             nb::arg("spikes"))
        .def("_arrange", arrange_inputs, nb::arg("inputs").none(), nb::arg("is_tick"))
        .def("_set_stopping", [](engine &e, bool stopping) { e.stopping = stopping; });
}
