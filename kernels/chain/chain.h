/* Runs several small steps as one CUDA kernel of one block, which saves a launch for each. */
#ifndef NT_KERNELS_CHAIN_CHAIN_H
#define NT_KERNELS_CHAIN_CHAIN_H

#include "kernels/copy/copy.h"
#include "kernels/dense/dense.h"

NT_BEGIN_C

/* The kernels that can be links: X(KIND, name), where nt_<name>_arguments are the arguments and
 * chain.cu includes an overload of nt_run for them. */
#define NT_LINKS(X) X(COPY, copy) X(DENSE, dense)

#define NT_LINK_KIND(KIND, name) NT_LINK_##KIND,
typedef enum nt_link_kind {
    NT_LINK_NONE,
    NT_LINKS(NT_LINK_KIND)
} nt_link_kind;
#undef NT_LINK_KIND

#define NT_LINK_MEMBER(KIND, name) nt_##name##_arguments name;
typedef struct nt_link {
    nt_link_kind kind;
    union {
        NT_LINKS(NT_LINK_MEMBER)
    } arguments;
} nt_link;
#undef NT_LINK_MEMBER

#define NT_CHAIN_LINKS 16

typedef struct nt_chain_arguments {
    uint32_t count;
    nt_link links[NT_CHAIN_LINKS];
} nt_chain_arguments;

/* Its launch is gated, so an empty chain serves to signal the host. */
nt_launch nt_chain_launch(void);

NT_END_C

#endif
