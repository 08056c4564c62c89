/* The reading end of a stream. */
#include "tools/python/core/engine.hpp"

#include <neurotick/stream.h>

namespace {

/* neurotick.stream has a lock round each call. */
struct subscriber {
    std::unique_ptr<nt_subscriber, void (*)(nt_subscriber *)> own{nullptr, nt_unsubscribe};

    subscriber(const char *address, const char *prefix) {
        nt_error error;
        own.reset(nt_subscribe(address, prefix, &error));
        if (!own)
            raise_error(error.status, error.message);
    }

    nt_subscriber *get() const {
        if (!own)
            raise_error(NT_ERROR_ARGUMENT, "the subscriber is closed");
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
        .def("close", [](subscriber &s) { s.own.reset(); });
}
