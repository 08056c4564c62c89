/* A plugin that is built several ways: with no entry, for another ABI, and with an older table. */
#include <stddef.h>
#include <stdint.h>

#ifndef ENTRY
#define ENTRY nt_plugin_entry
#endif
#ifndef MAJOR
#define MAJOR 1
#endif

/* The table as it would be had it ended after `create`. Reading past it is an error under ASan. */
typedef struct short_table {
    uint32_t abi_major;
    uint32_t abi_minor;
    size_t size;
    const char *id;
    void *(*create)(const void *host);
} short_table;

static void *create(const void *host) {
    return (void *)host;
}

__attribute__((visibility("default")))
const short_table ENTRY = {MAJOR, 0, sizeof(short_table), "odd", create};
