/* Checks a part of the tree against a key table, and fills the table's record. */
#ifndef NT_RUNTIME_CONFIG_RECORD_H
#define NT_RUNTIME_CONFIG_RECORD_H

#include "graphs/plan/op.h"
#include "runtime/formats/tree.h"

typedef struct nt_reader {
    nt_pool *pool;
    nt_failure *failure;
    int64_t period_ns; /* for durations that count in ticks */
} nt_reader;

/* What is being read, for messages. */
typedef struct nt_subject {
    const char *title;            /* such as "node 'brain'" */
    nt_place place;               /* of its name */
    const char *extra_key;        /* a key that the caller has read itself, or NULL */
    const nt_key_table *shared;   /* more such keys, or NULL */
    const nt_op *const *sections; /* more such keys, each named as its op; ended by NULL, or NULL */
} nt_subject;

/* Returns the record, or NULL. An NT_KEY_CONNECTOME value gets the record of the connectome keys,
 * for the caller to load. */
void *nt_read_record(const nt_reader *reader, const nt_key_table *table, const nt_tree *tree,
                     const nt_subject *subject);

/* The same for the keys of `subject->shared`, which are among others in the mapping. */
void *nt_read_shared_record(const nt_reader *reader, const nt_tree *map, const nt_subject *subject);

/* Reads one value of a key whose type is not a record or a tree. */
bool nt_read_scalar(const nt_reader *reader, const nt_key *key, const char *text, nt_value *value);

/* nt_parse_number, and also YAML's 0x2A, 0o52 and .inf. */
bool nt_parse_yaml_number(const char *text, double *value);

/* Sets the nearest number of periods, and says whether the duration is that many. A period such as
 * 1/60 s was rounded to a nanosecond, so each may be off by that much. */
bool nt_is_whole_ticks(int64_t duration_ns, int64_t period_ns, int64_t *ticks);

static inline nt_value *nt_record_value(void *record, const nt_key *key) {
    return (nt_value *)((char *)record + key->offset);
}

#endif
