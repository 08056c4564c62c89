/* The reading end of a stream. */
#include "tools/python/core/engine.hpp"

#include <neurotick/stream.h>

namespace {

nt_subscriber *subscribe(const char *address, const char *prefix) {
    nt_error error;
    nt_subscriber *opened = nt_subscribe(address, prefix, &error);
    if (!opened)
        raise_error(error.status, error.message);
    return opened;
}

/* neurotick.stream has a lock round each call. */
struct subscriber {
    process_local<nt_subscriber, nt_unsubscribe> own;

    subscriber(const char *address, const char *prefix) : own(subscribe(address, prefix)) {}

    nt_subscriber *get() const {
        if (!own.get())
            raise_error(NT_ERROR_ARGUMENT, "the subscriber is closed");
        if (own.inherited())
            raise_error(NT_ERROR_ARGUMENT,
                        "the subscriber belongs to the process that this one was forked from");
        return own.get();
    }
};

nb::object next(const subscriber &s, int64_t timeout_ns) {
    nt_subscriber *raw = s.get();
    nt_record record;
    bool came = false;
    {
        const nb::gil_scoped_release released;
        came = nt_subscriber_next(raw, &record, sizeof record, timeout_ns);
    }
    if (!came)
        return nb::none();
    const nb::object data =
        record.kind == NT_RECORD_JSON
            ? nb::object(nb::bytes(record.data, record.count))
            : array_of(nb::int_(record.count),
                       record.kind == NT_RECORD_SPIKES ? NT_U32 : record.type, record.data);
    return nb::make_tuple(record.topic, record.tick, record.time_ns, data);
}

uint64_t lost(const subscriber &s) {
    nt_subscriber_stats stats;
    nt_subscriber_stats_read(s.get(), &stats, sizeof stats);
    return stats.lost_messages;
}

} // namespace

void bind_subscriber(nb::module_ &module) {
    nb::class_<subscriber>(module, "Subscriber")
        .def(nb::init<const char *, const char *>())
        .def("next", next)
        .def("lost", lost)
        .def("inherited", [](const subscriber &s) { return s.own.inherited(); })
        .def("close", [](subscriber &s) { s.own.close(); });
}
