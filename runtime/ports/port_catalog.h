/* Every description that a port has had. The host may keep pointers to them through any edit. */
#ifndef NT_RUNTIME_PORTS_PORT_CATALOG_H
#define NT_RUNTIME_PORTS_PORT_CATALOG_H

#include <neurotick/neurotick.h>

#include "graphs/model/name_map.h"
#include "kernels/support/memory.h"

/* A zeroed catalog is empty and ready. */
typedef struct nt_port_catalog {
    nt_name_map entries; /* the first of each name */
    nt_pool pool;
} nt_port_catalog;

/* The catalog's own copy, which is added if it is new. NULL when out of memory. */
const nt_port_info *nt_port_catalog_keep(nt_port_catalog *catalog, const nt_port_info *info);

void nt_port_catalog_release(nt_port_catalog *catalog);

/* Whether a host that was written for one can use the other. */
bool nt_ports_alike(const nt_port_info *a, const nt_port_info *b);

static inline size_t nt_port_channels(const nt_port_info *info) {
    return info->streams ? info->size / info->streams : 0;
}

#endif
