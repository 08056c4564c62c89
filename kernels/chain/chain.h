/* Runs several small steps as one CUDA kernel, which saves a launch for each. That is one block,
 * unless a layer is too large for one. Then it is wide: a cluster shares the layers, and its first
 * block runs all the other links.
 *
 * Links that may run at the same time form a stage. Each takes the warps after those of the link
 * before, so that they can get ready for their turn; see kernels/support/turn.cuh. */
#ifndef NT_KERNELS_CHAIN_CHAIN_H
#define NT_KERNELS_CHAIN_CHAIN_H

#include <assert.h>

#include "kernels/cfc/cfc.h"
#include "kernels/cfc/gated.h"
#include "kernels/conv/conv.h"
#include "kernels/conv/patches.h"
#include "kernels/copy/copy.h"
#include "kernels/dense/product.h"
#include "kernels/dense/variant.h"
#include "kernels/doorbell/doorbell.h"
#include "kernels/elementwise/combine.h"
#include "kernels/elementwise/elementwise.h"
#include "kernels/elementwise/formula.h"
#include "kernels/glue/count.h"
#include "kernels/glue/filter.h"
#include "kernels/glue/gravity.h"
#include "kernels/glue/history.h"
#include "kernels/glue/map.h"
#include "kernels/glue/moments.h"
#include "kernels/glue/phase.h"
#include "kernels/glue/previous.h"
#include "kernels/glue/shuffle.h"
#include "kernels/lif/driven.h"
#include "kernels/loss/bound.h"
#include "kernels/loss/loss.h"
#include "kernels/neurons/neurons.h"
#include "kernels/norm/norm.h"
#include "kernels/optim/decide.h"
#include "kernels/optim/rows.h"
#include "kernels/optim/units.h"
#include "kernels/recurrent/gru.h"
#include "kernels/recurrent/lstm.h"
#include "kernels/reduce/rows.h"
#include "kernels/replay/replay.h"
#include "kernels/rls/fit.h"
#include "kernels/rls/readout.h"
#include "kernels/sparse/lists.h"
#include "kernels/sparse/pairwise.h"

NT_BEGIN_C

/* The kernels that can be links. NT_TASK_LINKS are tasks, and tasks.cu makes their launches.
 * NT_TUNED_LINKS are tasks too, but have a launch of their own, with a kernel for large sizes.
 * Each of NT_RUN_LINKS has a device function nt_NAME_run, and a launch of its own.
 *
 * The links that act uses have a chain kernel to themselves, since a smaller one answers sooner. */
// clang-format off
#define NT_ACT_TASKS(X)                                                                            \
    X(elementwise) X(bound) X(cell) X(gated) X(gated_join) X(history) X(list) X(map) X(mask_out)   \
    X(pairwise) X(quantize) X(rls) X(combine) X(reduce_rows) X(shuffle) X(conv) X(gru) X(lstm)  \
    X(filter) X(formula) X(gravity) X(phase) X(previous) X(neurons)
#define NT_SETTLE_TASKS(X)                                                                         \
    X(cell_back) X(count) X(decide) X(gated_back) X(gather) X(history_back) X(into_units) X(loss)  \
    X(measure) X(moments) X(out_of_units) X(pairwise_back) X(pick) X(record) X(rls_back)           \
    X(rls_project) X(rls_update) X(rls_weigh) X(score) X(survey_inputs) X(survey_labels)           \
    X(combine_back) X(elementwise_rare) X(reduce_rows_back) X(shuffle_back)                        \
    X(fold) X(gru_back) X(lstm_back) X(unfold) X(filter_back) X(formula_back) X(formula_rare)
#define NT_TASK_LINKS(X) NT_ACT_TASKS(X) NT_SETTLE_TASKS(X)
#define NT_TUNED_LINKS(X) X(measure_rows) X(variant) X(variant_back) X(variant_weights)
#define NT_RUN_LINKS(X) X(copy) X(doorbell) X(lif_driven) X(norm) X(norm_back) X(product)
#define NT_LINKS(X) NT_TASK_LINKS(X) NT_TUNED_LINKS(X) NT_RUN_LINKS(X)
#define NT_ACT_LINKS(X)                                                                            \
    NT_ACT_TASKS(X) X(variant) X(copy) X(doorbell) X(lif_driven) X(norm) X(product)
// clang-format on

#define NT_LINK_KIND(name) NT_LINK_##name,
typedef enum nt_link_kind {
    NT_LINK_NONE,
    NT_LINKS(NT_LINK_KIND)
} nt_link_kind;
#undef NT_LINK_KIND

#define NT_LINK_MEMBER(name) nt_##name##_arguments name;
typedef struct nt_link {
    uint16_t first_thread; /* the link has `threads` threads from this one on, wrapping round */
    uint16_t threads;
    uint8_t kind;  /* an nt_link_kind */
    uint8_t stage; /* it waits for all links that are due by then */
    uint8_t due;   /* the first stage that waits for it */
    union {
        NT_LINKS(NT_LINK_MEMBER)
    } arguments;
} nt_link;
#undef NT_LINK_MEMBER

/* Every chain pays for the largest link, at each launch. */
static_assert(sizeof(nt_link) <= 144, "put what a link seldom needs in a table");

#define NT_CHAIN_THREADS 1024
#define NT_CHAIN_CLUSTER 8                /* blocks; the most that every GPU with clusters allows */
#define NT_CHAIN_SHARED_BYTES (200 << 10) /* of each of them */
#define NT_CHAIN_LINKS 15                 /* a block has barriers for so many stages */
#define NT_CHAIN_WARM 24
#define NT_CHAIN_WARM_BYTES 16384 /* each, for one warp to fetch */

/* How a cluster shares a dense layer. Its places count floats of each block's shared memory. */
typedef struct nt_shared_layer {
    uint16_t weights;
    uint16_t inputs;
    uint16_t outputs;
    uint8_t share; /* outputs for each block, in fours; 0 if the first block runs the link alone */
    uint8_t lanes; /* that sum an output */
    bool stages;   /* no earlier link has the same weights */
    bool takes_inputs; /* they are not the outputs of the link before */
} nt_shared_layer;

/* What may run at the same time as a link, as in nt_kernel_step. */
typedef struct nt_link_order {
    bool beside;
    uint8_t slack;
} nt_link_order;

typedef struct nt_chain_arguments {
    uint32_t count;
    uint32_t stages;
    uint32_t warm_count;
    uint32_t shared_floats; /* in use, if it is wide */
    bool wide;
    bool weights_stay; /* no link writes a parameter */
    /* These have a bit for each link. */
    uint16_t layer_runs; /* in a wide chain: the first of layers that each read the one before */
    uint16_t links_of_warp[NT_CHAIN_THREADS / 32];
    nt_extent warm[NT_CHAIN_WARM];
    nt_link links[NT_CHAIN_LINKS];
    nt_shared_layer shared[NT_CHAIN_LINKS];
    struct {
        nt_link_order order;
        uint16_t threads;
    } asked[NT_CHAIN_LINKS];
} nt_chain_arguments;

/* Whether act's own kernel can run all its links. */
bool nt_chain_only_acts(const nt_chain_arguments *chain);

/* The dynamic shared memory of each block. */
size_t nt_chain_shared_bytes(const nt_chain_arguments *chain);

/* Whether it has room for that link, and a kernel that can run it with the others. */
bool nt_chain_takes(const nt_chain_arguments *chain, const nt_launch *link, const void *arguments);

/* Appends a link that it takes, with so many bytes of arguments, and shares out its warps anew. */
void nt_chain_add(nt_chain_arguments *chain, const nt_launch *link, const void *arguments,
                  size_t bytes, nt_link_order order);

/* The launch that suits a chain's links. It is gated, so an empty chain serves to signal the host.
 */
nt_launch nt_chain_launch(const nt_chain_arguments *arguments);

NT_END_C

#endif
