/* Holding an engine, and single ticks. */
#include "tools/python/core/engine.hpp"

#include <algorithm>
#include <cstring>
#include <string>
#include <vector>

#include "tools/python/core/internals.h"

nb::object make_error(nt_status status, const char *message) {
    const std::string text = std::string(message) + take_fork_advice();
    const nb::object type = nb::module_::import_("neurotick.errors").attr("BY_STATUS")[int(status)];
    return type(nb::bytes(text.c_str()).attr("decode")("utf-8", "replace"));
}

void raise_error(nt_status status, const char *message) {
    const nb::object error = make_error(status, message);
    PyErr_SetObject(error.type().ptr(), error.ptr());
    throw nb::python_error();
}

nt_engine *engine::get() const {
    if (!own.get())
        raise_error(NT_ERROR_ARGUMENT, "the engine is closed");
    if (own.inherited())
        raise_error(NT_ERROR_ARGUMENT, "the engine belongs to the process that this one was forked "
                                       "from; open another one here");
    if (busy)
        raise_error(NT_ERROR_ARGUMENT, "the engine is in use by another thread");
    return own.get();
}

void engine::close() {
    if (!own.get() || own.inherited() || get())
        own.close();
}

void engine::check(nt_status status) const {
    if (status != NT_OK)
        raise_error(status, nt_last_error(own.get()));
}

nt_port engine::find_input(const char *name) const {
    nt_engine *raw = get();
    for (nt_port port = 0; const nt_port_info *info = nt_port_at(raw, port); ++port) {
        if (info->kind == NT_PORT_INPUT &&
            (name ? std::strcmp(info->name, name) == 0 : !nt_fed_by(raw, port)))
            return port;
    }
    if (name)
        nt_input(raw, name);
    raise_error(NT_ERROR_ARGUMENT, name ? nt_last_error(raw) : "the model has no input to write");
}

namespace {

bool are_plain(nb::handle inputs) {
    if (!nb::isinstance<nb::dict>(inputs))
        return inputs.is_none() || is_plain(inputs);
    bool plain = true;
    for (auto item : nb::borrow<nb::dict>(inputs))
        plain = plain && is_plain(item.second);
    return plain;
}

/* Each as the fields of neurotick.arrays.Input. */
nb::list describe_inputs(nt_engine *raw) {
    nb::list described;
    for (nt_port port = 0; const nt_port_info *info = nt_port_at(raw, port); ++port) {
        if (info->kind != NT_PORT_INPUT)
            continue;
        const size_t channels = info->size / info->streams;
        nb::list columns;
        for (size_t i = 0; info->columns && i < channels; ++i)
            columns.append(info->columns[i]);
        described.append(nb::make_tuple(info->name, channels, info->streams, columns,
                                        info->indices != 0, nt_fed_by(raw, port) != nullptr));
    }
    return described;
}

void write_input(const engine &e, nt_port port, nb::handle given) {
    const buffer values(given, NT_F32);
    const nt_port_info *info = nt_port_at(e.get(), port);
    const auto *floats = static_cast<const float *>(values.data());
    if (info->indices && info->streams == 1 && values.count() < info->size) {
        std::vector<float> padded(info->size, -1);
        std::copy_n(floats, values.count(), padded.begin());
        return e.check(nt_write(e.get(), port, padded.data(), padded.size()));
    }
    if (info->streams > 1 && values.rank() > 1 && values.extent(0) != info->streams)
        raise_error(NT_ERROR_ARGUMENT, ("input '" + std::string(info->name) +
                                        "' needs its streams along the first axis")
                                           .c_str());
    e.check(nt_write(e.get(), port, floats, values.count()));
}

nb::object read_port(const engine &e, nt_port port) {
    const void *values = nt_view(e.get(), port);
    e.check(values ? NT_OK : NT_ERROR_ARGUMENT);
    const nt_port_info *info = nt_port_at(e.get(), port);
    if (info->type == NT_BIT) {
        size_t count = 0;
        e.check(nt_read_spikes(e.get(), port, nullptr, 0, &count));
        nb::object fired = empty_array(nb::int_(count), NT_U32);
        e.check(nt_read_spikes(e.get(), port, static_cast<uint32_t *>(buffer(fired, NT_U32).data()),
                               count, &count));
        return fired;
    }
    if (info->streams == 1)
        return array_of(nb::int_(info->size), info->type, values);
    return array_of(nb::make_tuple(info->streams, info->size / info->streams), info->type, values);
}

nb::object read_outputs(const engine &e) {
    nt_port first = NT_NO_PORT;
    size_t count = 0;
    for (nt_port port = 0; const nt_port_info *info = nt_port_at(e.get(), port); ++port) {
        if (info->kind == NT_PORT_OUTPUT && !count++)
            first = port;
    }
    if (count == 1)
        return read_port(e, first);
    nb::dict all;
    for (nt_port port = 0; const nt_port_info *info = nt_port_at(e.get(), port); ++port) {
        if (info->kind == NT_PORT_OUTPUT)
            all[info->name] = read_port(e, port);
    }
    return all;
}

template <nt_status (*ADVANCE)(nt_engine *)>
nb::object tick(engine &e, nb::handle inputs) {
    for_each_input(e, arrange_inputs(e, inputs, true),
                   [&](nt_port port, nb::handle values) { write_input(e, port, values); });
    e.check(ADVANCE(e.get()));
    return read_outputs(e);
}

nb::object preview(const engine &e, nb::handle given) {
    const buffer values(given, NT_F32);
    size_t count = 0;
    const float *answer =
        nt_preview(e.get(), static_cast<const float *>(values.data()), values.count(), &count);
    if (!answer)
        raise_error(NT_ERROR_ARGUMENT, "a preview needs a settled engine on the CPU, and a value "
                                       "for each channel of its first input");
    return array_of(nb::int_(count), NT_F32, answer);
}

nb::object read_found(const engine &e, nt_port port) {
    e.check(port == NT_NO_PORT ? NT_ERROR_ARGUMENT : NT_OK);
    return read_port(e, port);
}

} // namespace

nb::object arrange_inputs(const engine &e, nb::handle inputs, bool is_tick) {
    if (are_plain(inputs))
        return nb::borrow(inputs);
    return nb::module_::import_("neurotick.arrays")
        .attr("arrange")(inputs, describe_inputs(e.get()), is_tick);
}

void bind_stepping(nb::class_<engine> &type) {
    type.def("step", tick<nt_step>, nb::arg("inputs").none() = nb::none(),
             "Runs one tick. Returns the only output, or else a dict of them.")
        .def("act", tick<nt_act>, nb::arg("inputs").none() = nb::none(),
             "Like `step`, but leaves the rest of the tick to `settle`.")
        .def("_preview", preview)
        .def("settle", [](engine &e) { e.check(nt_settle(e.get())); })
        .def(
            "warm_caches", [](engine &e) { e.check(nt_warm_caches(e.get())); },
            "Brings what the next tick will use back into the caches, after a sleep.")
        .def(
            "spikes",
            [](engine &e, nb::handle node) {
                return read_found(
                    e, nt_spikes(e.get(), node.is_none() ? nullptr : nb::str(node).c_str()));
            },
            nb::arg("node").none() = nb::none(),
            "The neurons that fired at the latest tick, ascending. In a batch, neuron i of stream "
            "t "
            "is t * neurons + i.");
}
