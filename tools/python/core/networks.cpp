/* The neurons of an engine's spiking networks: their ids, groups and tables. */
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include "tools/python/core/engine.hpp"

namespace {

/* A table may have been written in any encoding. */
nb::object decoded(const char *text) {
    return nb::bytes(text).attr("decode")("utf-8", "backslashreplace");
}

/* The number of neurons of each, by its node. */
nb::dict list_networks(engine &e) {
    nb::dict sizes;
    for (nt_port port = 0; const nt_port_info *info = nt_port_at(e.get(), port); ++port) {
        if (info->kind == NT_PORT_SPIKES)
            sizes[info->node] = info->size / info->streams;
    }
    return sizes;
}

nb::object group(engine &e, const char *name, const maybe_text &node) {
    const nt_group_info *info = nt_group(e.get(), c_text(node), name);
    if (!info)
        raise_error(NT_ERROR_ARGUMENT, nt_last_error(e.get()));
    return array_of(nb::int_(info->count), NT_U32, info->neurons);
}

nb::list list_groups(engine &e, const maybe_text &node) {
    nb::list names;
    for (size_t i = 0; const nt_group_info *info = nt_group_at(e.get(), c_text(node), i); ++i)
        names.append(info->name);
    return names;
}

nb::list neuron_ids(engine &e, const maybe_text &node) {
    e.check(nt_spikes(e.get(), c_text(node)) == NT_NO_PORT ? NT_ERROR_ARGUMENT : NT_OK);
    nb::list ids;
    for (uint32_t i = 0; const char *id = nt_neuron_id(e.get(), c_text(node), i); ++i)
        ids.append(id);
    return ids;
}

/* Each as its name, values and cells. */
nb::list neuron_columns(engine &e, const maybe_text &node) {
    const std::unique_ptr<nt_neuron_table, void (*)(nt_neuron_table *)> table(
        nt_neuron_table_read(e.get(), c_text(node)), nt_neuron_table_free);
    e.check(table ? NT_OK : NT_ERROR_DATA);
    nb::list columns;
    for (size_t i = 0; const nt_column_info *info = nt_neuron_column_at(table.get(), i); ++i) {
        nb::list values;
        for (size_t k = 0; k < info->value_count; ++k)
            values.append(decoded(info->values[k]));
        columns.append(nb::make_tuple(decoded(info->name), values,
                                      array_of(nb::int_(info->cell_count), NT_U32, info->cells)));
    }
    return columns;
}

} // namespace

void bind_networks(nb::class_<engine> &type) {
    using namespace nb::literals;
    type.def("group", group, "name"_a, "node"_a.none() = nb::none())
        .def("neuron_ids", neuron_ids, "node"_a.none() = nb::none())
        .def("_networks", list_networks)
        .def("_groups", list_groups, "node"_a.none())
        .def("_neuron_columns", neuron_columns, "node"_a.none());
}
