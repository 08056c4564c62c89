/* A policy in ONNX Runtime, set up for the least latency on one thread. A call
 * that fails prints why, and exits. */
#ifndef NT_TOOLS_PEERS_ORT_POLICY_H
#define NT_TOOLS_PEERS_ORT_POLICY_H

#include <stddef.h>

#define ORT_MAX_INPUTS 16

typedef struct ort_input {
    const char *name;
    const char *fed_by; /* the output X_out, if this is X_in and so is state; or NULL */
    float *values;      /* where ONNX Runtime reads it, unless it is state */
    size_t size;
} ort_input;

typedef struct ort_policy {
    const char *version;
    ort_input inputs[ORT_MAX_INPUTS];
    size_t input_count;
    const float *answer; /* the graph's first output, after a tick */
    size_t answer_size;
    struct ort_session *session;
} ort_policy;

/* A size that is not fixed is 1, and state starts at 0. The policy lasts until exit. */
ort_policy ort_policy_open(const char *path);

/* Runs the graph on the inputs' `values`, and feeds the state back. */
void ort_policy_tick(ort_policy *policy);

#endif
