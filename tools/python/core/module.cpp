/* neurotick._core: opening an engine, and the calls that are made between ticks. */
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "runtime/api/blanks.h"
#include "runtime/engine/stats_json.h"
#include "tools/python/core/engine.hpp"
#include "tools/python/core/internals.h"

namespace {

void open_engine(engine *self, const std::string &path, const maybe_text &text,
                 const maybe_text &data, const maybe_text &backend,
                 const std::vector<std::string> &overrides, unsigned threads, int device,
                 bool wait_for_updates, const std::string &plugin_path) {
    std::vector<const char *> list;
    list.reserve(overrides.size());
    for (const std::string &each : overrides)
        list.push_back(each.c_str());
    nt_options options = {};
    options.size = sizeof options;
    options.data_directory = c_text(data);
    options.backend = c_text(backend);
    options.overrides = list.data();
    options.override_count = list.size();
    options.threads = threads;
    options.device = device;
    options.wait_for_updates = wait_for_updates;
    options.plugin_path = plugin_path.c_str();
    nt_error error;
    nt_engine *opened = nullptr;
    {
        const nb::gil_scoped_release released;
        opened = text ? nt_open_text(text->c_str(), path.c_str(), &options, &error)
                      : nt_open(path.c_str(), &options, &error);
    }
    if (!opened)
        raise_error(error.status, error.message);
    new (self) engine(opened);
}

nb::tuple shape_of(const nt_tensor_info *info) {
    return nb::tuple(nb::cast(std::vector<size_t>(info->shape, info->shape + info->rank)));
}

const nt_tensor_info *find_tensor(engine &e, const char *name) {
    const nt_tensor_info *info = nt_tensor_find(e.get(), name);
    e.check(info ? NT_OK : NT_ERROR_ARGUMENT);
    return info;
}

nb::object read_tensor(engine &e, const char *name) {
    const nt_tensor_info *info = find_tensor(e, name);
    nb::object array = empty_array(shape_of(info), info->type);
    e.check(nt_tensor_read(e.get(), name, buffer(array, info->type).data(), info->bytes));
    return array;
}

void write_tensor(engine &e, const char *name, nb::object array) {
    if (!is_plain(array))
        array = nb::module_::import_("neurotick.arrays")
                    .attr("overlay")(array, name, read_tensor(e, name));
    const nt_tensor_info *info = find_tensor(e, name);
    const buffer values(array, info->type);
    bool fits = values.rank() == info->rank;
    for (size_t axis = 0; fits && axis < info->rank; ++axis)
        fits = values.extent(axis) == info->shape[axis];
    if (!fits)
        raise_error(NT_ERROR_ARGUMENT,
                    nb::str("tensor '{}' has the shape {}").format(name, shape_of(info)).c_str());
    e.check(nt_tensor_write(e.get(), name, values.data(), values.bytes()));
}

nb::list list_tensors(engine &e, int role) {
    nb::list names;
    for (size_t i = 0; const nt_tensor_info *info = nt_tensor_at(e.get(), i); ++i) {
        if (info->role == role)
            names.append(info->name);
    }
    return names;
}

nb::dict list_ports(engine &e, int kind) {
    nb::dict sizes;
    for (nt_port port = 0; const nt_port_info *info = nt_port_at(e.get(), port); ++port) {
        if (info->kind == kind)
            sizes[info->name] = info->size / info->streams;
    }
    return sizes;
}

nb::dict list_ops(engine &e) {
    nb::dict ops;
    for (size_t i = 0; const nt_node_info *info = nt_node_at(e.get(), i); ++i)
        ops[info->name] = info->op;
    return ops;
}

bool has_plugins(engine &e) {
    nt_plugin_stats first;
    return nt_plugin_at(e.get(), 0, &first, sizeof first);
}

void reset(engine &e, bool learned, bool next_trials) {
    if (learned && next_trials)
        raise_error(NT_ERROR_ARGUMENT, "give `learned` or `next_trials`, not both");
    const nt_reset_scope state = next_trials ? NT_RESET_NEXT_TRIALS : NT_RESET_STATE;
    e.check(nt_reset(e.get(), learned ? NT_RESET_ALL : state));
}

std::string command(engine &e, int which, const maybe_text &argument) {
    e.check(e.without_gil(
        [&](nt_engine *raw) { return nt_command_run(raw, nt_command(which), c_text(argument)); }));
    return nt_last_answer(e.get());
}

std::string stats(engine &e) {
    const std::unique_ptr<char, void (*)(void *)> text(nt_stats_json(e.get(), false), std::free);
    if (!text)
        throw std::bad_alloc();
    return text.get();
}

nb::dict input_stats(engine &e) {
    nb::dict all;
    nt_input_stats s;
    for (nt_port port = 0; const nt_port_info *info = nt_port_at(e.get(), port); ++port) {
        if (!nt_input_stats_read(e.get(), port, &s, sizeof s))
            continue;
        nb::dict one;
        one["refused_values"] = s.refused_values;
        one["refused_channel"] = s.refused_channel;
        one["saturated_values"] = s.saturated_values;
        one["saturated_channel"] = s.saturated_channel;
        one["stale_ticks"] = s.stale_ticks;
        one["awaited_ticks"] = s.awaited_ticks;
        one["unlearned_ticks"] = s.unlearned_ticks;
        all[info->name] = one;
    }
    return all;
}

nb::tuple explain(engine &e, const char *node, size_t stream, size_t channel) {
    nt_explanation found = {};
    found.size = sizeof found;
    std::vector<float> shares(nt_source_channels(e.get(), node));
    e.check(e.without_gil([&](nt_engine *raw) {
        return nt_explain(raw, node, stream, channel, &found, shares.data(), shares.size());
    }));
    return nb::make_tuple(found.labels, found.error, found.trivial_error, found.coverage, shares);
}

void check_checkpoint(const char *path) {
    nt_error error;
    nt_snapshot *snapshot = nt_snapshot_read(path, &error);
    if (!snapshot)
        raise_error(error.status, error.message);
    nt_snapshot_free(snapshot);
}

template <nt_status (*CALL)(nt_engine *, const char *)>
void with_file(engine &e, const std::string &path) {
    e.check(e.without_gil([&](nt_engine *raw) { return CALL(raw, path.c_str()); }));
}

void save_onnx(engine &e, const std::string &path, const std::string &node) {
    const char *name = node.empty() ? nullptr : node.c_str();
    e.check(e.without_gil([&](nt_engine *raw) { return nt_save_onnx(raw, name, path.c_str()); }));
}

} // namespace

NB_MODULE(_core, module) {
    using namespace nb::literals;
    import_numpy();
    watch_forks();
    module.attr("version") = nt_version();
    module.attr("blank_bits") = NT_BLANK_BITS;
    module.def("check_checkpoint", check_checkpoint);
    nb::class_<engine> type(module, "Engine");
    type.def("__init__", open_engine, "path"_a, "text"_a.none(), "data"_a.none(),
             "backend"_a.none(), "overrides"_a, "threads"_a, "device"_a, "wait_for_updates"_a,
             "plugin_path"_a)
        .def("close", &engine::close)
        .def_prop_ro("tick", [](engine &e) { return nt_tick(e.get()); })
        .def_prop_ro("flags", [](engine &e) { return nt_tick_flags(e.get()); })
        .def_prop_ro("period",
                     [](engine &e) { return double(nt_describe(e.get())->period_ns) / 1e9; })
        .def_prop_ro("backend", [](engine &e) { return nt_describe(e.get())->backend; })
        .def_prop_ro("backend_reason", [](engine &e) { return nt_describe(e.get())->reason; })
        .def("_fresh_nodes",
             [](engine &e) {
                 const char *names = nt_describe(e.get())->fresh_nodes;
                 return names ? names : "";
             })
        .def("_warnings",
             [](engine &e) {
                 const char *lines = nt_describe(e.get())->warnings;
                 return nb::bytes(lines ? lines : "").attr("decode")("utf-8", "replace");
             })
        .def_prop_ro("stream_address", [](engine &e) { return nt_stream_address(e.get()); })
        .def(
            "set_learning", [](engine &e, bool on) { nt_set_learning(e.get(), on); }, "on"_a)
        .def("reset", reset, "learned"_a = false, nb::kw_only(), "next_trials"_a = false,
             "Resets the state, and with `learned` all else. With `next_trials`, spiking networks "
             "go on to new noise.")
        .def(
            "reset_stream",
            [](engine &e, size_t stream) { e.check(nt_reset_stream(e.get(), stream)); }, "stream"_a)
        .def(
            "skip_periods", [](engine &e, uint64_t count) { nt_skip_periods(e.get(), count); },
            "count"_a, "Tells that so many periods have passed with no tick since the latest one.")
        .def("input_stats", input_stats, "What has gone wrong with each input.")
        .def("__getitem__", read_tensor)
        .def("__setitem__", write_tensor)
        .def("_tensors", list_tensors)
        .def("_ports", list_ports)
        .def("_ops", list_ops)
        .def("_has_plugins", has_plugins)
        .def("_command", command, "which"_a, "argument"_a.none())
        .def("_explain", explain)
        .def("_stats", stats)
        .def("_save", with_file<nt_save>)
        .def("_load", with_file<nt_load>)
        .def("_save_onnx", save_onnx)
        .def("_save_integers", with_file<nt_save_integers>);
    bind_stepping(type);
    bind_run(type);
    bind_networks(type);
    bind_subscriber(module);
}
