/* Key tables: what a part of a model file may say. The runtime checks the file against a table
 * and fills a record, which is a struct of nt_value fields. */
#ifndef NT_GRAPHS_MODEL_KEYS_H
#define NT_GRAPHS_MODEL_KEYS_H

#include "kernels/support/failure.h"

typedef enum nt_key_type {
    NT_KEY_INTEGER,    /* in `integer` */
    NT_KEY_NUMBER,     /* in `number`; finite */
    NT_KEY_FLAG,       /* 0 or 1 in `integer` */
    NT_KEY_DURATION,   /* nanoseconds in `integer` */
    NT_KEY_TICKS,      /* a duration, as whole periods in `integer`; a default is rounded */
    NT_KEY_TEXT,       /* in `text` */
    NT_KEY_CHOICE,     /* in `text`, and its position among `choices` in `integer` */
    NT_KEY_SOURCE,     /* an input, a node or node.port, in `text` */
    NT_KEY_CHANNEL,    /* a name in `text`; if that is also a number, it is in `integer`, else -1 */
    NT_KEY_FORMULA,    /* in `text`, and parsed in `data`, which is an nt_formula */
    NT_KEY_RECORD,     /* `data` is a record of `table` */
    NT_KEY_CONNECTOME, /* stands for the runtime's connectome keys; `data` is an nt_connectome */
    NT_KEY_TREE,       /* left to the runtime to read; `data` is the parsed YAML */
} nt_key_type;

enum {
    NT_KEY_REQUIRED = 1 << 0,
    NT_KEY_LIVE = 1 << 1,      /* a change needs only the op's derive, or new guards */
    NT_KEY_LIST = 1 << 2,      /* `items`; one item may stand without brackets */
    NT_KEY_NAMED = 1 << 3,     /* a mapping, whose keys name `items`; with LIST, either form */
    NT_KEY_ABOVE_MIN = 1 << 4, /* `min` itself is out of range */
    NT_KEY_INITIAL = 1 << 5,   /* it gives only first values */
    NT_KEY_SECTION = 1 << 6,   /* a tree read by its own table, once the period is known */
    NT_KEY_LABELS = 1 << 7,    /* the source that its node learns from */
    NT_KEY_HORIZON = 1 << 8,   /* how long after an output those come */
    NT_KEY_TAUGHT = 1 << 9,    /* the source that they are for, if not the node itself */
    NT_KEY_LIMIT = 1 << 10,    /* a guard's: it can be infinite, and cannot be left empty */
    NT_KEY_IMPORTS = 1 << 11,  /* a file whose graph the runtime lowers; see ops/onnx.h */
    NT_KEY_PLANNED = 1 << 12,  /* with LIVE: to add or remove it needs a new plan */
    /* A count of spiking neurons. `data` is an nt_connectome of so many, with no edges. */
    NT_KEY_NEURONS = 1 << 13,
};

typedef struct nt_key_table nt_key_table;

typedef struct nt_key {
    const char *name;
    size_t offset;
    nt_key_type type;
    unsigned flags;
    const char *default_text; /* the default, as a model would spell it; commas separate a list's */
    double min;               /* with `max`, the range; both 0 for any value */
    double max;
    const char *const *choices; /* ended by NULL */
    const nt_key_table *table;
    const char *help;
} nt_key;

struct nt_key_table {
    const nt_key *keys;
    size_t count;
    size_t record_size;
    bool short_form; /* a bare value stands for the first key */
    bool templates;  /* any other key may hold a value that an alias uses */
};

/* The start of a key's initialiser, for the field of the same name. */
#define NT_KEY(record, field, key_type)                                                            \
    .name = #field, .offset = offsetof(record, field), .type = key_type
#define NT_KEY_TABLE(record, array)                                                                \
    .keys = (array), .count = NT_COUNT(array), .record_size = sizeof(record)

typedef struct nt_value nt_value;
struct nt_value {
    nt_place place; /* where it stands, or for a default where its record does */
    bool given;
    int64_t integer;
    double number;
    const char *text;
    const void *data;
    const nt_value *items;
    size_t count;
    const char *name;
    nt_place name_place;
};

/* The value of the record's first key with that flag, or NULL. */
const nt_value *nt_flagged_value(const nt_key_table *table, const void *record, unsigned flag);

/* Reads a key that has one number, or one for each channel. With NULL `values` it only checks. */
bool nt_read_per_channel(const nt_value *list, uint32_t size, float *values, nt_failure *failure);

/* Limits that several tables share. */
#define NT_MAX_CHANNELS (1 << 24)
#define NT_MAX_VALUES ((size_t)1 << 30) /* of a signal, over all its rows */
#define NT_MAX_WEIGHTS ((size_t)1 << 31)
#define NT_MAX_STREAMS (1 << 16)
#define NT_MAX_PAST_TICKS (1 << 24)
#define NT_MAX_NEURONS (1 << 28)
#define NT_MAX_EDGES 4000000000.0

#endif
