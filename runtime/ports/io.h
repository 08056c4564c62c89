/* All that the host, the plugins and the stream may touch of a ticking engine: its ports, and the
 * outcome of its latest act. */
#ifndef NT_RUNTIME_PORTS_IO_H
#define NT_RUNTIME_PORTS_IO_H

#include "runtime/ports/port_table.h"
#include "runtime/stats/counters.h"

/* What sets the pace of the ticks: the host's own calls, or nt_run at one of its paces. */
typedef enum nt_driver {
    NT_DRIVEN_BY_HOST,
    NT_DRIVEN_IN_REAL_TIME,
    NT_DRIVEN_FREE,
    NT_DRIVEN_OPEN_LOOP,
} nt_driver;

/* It belongs to the ticking thread, except as noted. */
typedef struct nt_io {
    nt_port_table
        *table; /* it changes only at a boundary, so the control's lock allows reading it */
    const char *outputs; /* of the latest act, or NULL */
    uint64_t tick;       /* the next to act */
    unsigned flags;      /* of the latest act */
    nt_driver driver;
    bool has_ticked;
    atomic_bool stop; /* any thread may set it, to end a run */
    nt_statistics *statistics;
    nt_port_catalog catalog; /* of this table and all earlier ones; under the control's lock */
} nt_io;

/* The clock of the next act. */
static inline nt_clock *nt_io_clock(const nt_io *io) {
    return (nt_clock *)io->table->held;
}

/* NULL if `port` is no handle. */
static inline const nt_port_info *nt_io_port_info(const nt_io *io, nt_port port) {
    return port >= 0 && (size_t)port < io->table->count ? io->table->ports[port].info : NULL;
}

/* A port's values after the latest act, of which there must be one. */
static inline const void *nt_io_view(const nt_io *io, nt_port port) {
    return nt_port_view(&io->table->ports[port], io->outputs);
}

/* nt_write, for a port that is known to be an input. */
void nt_io_write(nt_io *io, nt_port port, const float *values, nt_write_kind kind);

/* The same for nt_write_indices. It skips the indices that there is no room for. */
void nt_io_write_indices(nt_io *io, nt_port port, size_t stream, const uint32_t *indices,
                         size_t count);

void nt_io_release(nt_io *io);

#endif
