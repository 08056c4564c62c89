/* Every column of a connectome's neuron tables. Loading keeps only those that groups match on, so
 * the tables are read again for whoever wants the rest. */
#ifndef NT_RUNTIME_CONNECTOME_ANNOTATIONS_H
#define NT_RUNTIME_CONNECTOME_ANNOTATIONS_H

#include "graphs/model/connectome.h"

typedef struct nt_annotation {
    nt_names values; /* the first is the empty one */
    uint32_t *cells; /* each neuron's value */
} nt_annotation;

/* Starts zeroed. */
typedef struct nt_annotations {
    nt_names names; /* numbered as `columns` */
    nt_annotation *columns;
    size_t capacity;
} nt_annotations;

/* Leaves out the ids. Where two tables have a column, a neuron keeps its first value that is not
 * empty. Needs nt_annotations_release whatever it returns. */
bool nt_annotations_read(nt_annotations *annotations, const nt_connectome *connectome,
                         nt_failure *failure);

/* For two that were read for the same `neurons`. */
bool nt_annotations_equal(const nt_annotations *a, const nt_annotations *b, uint32_t neurons);

void nt_annotations_release(nt_annotations *annotations);

#endif
