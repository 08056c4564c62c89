/* The keys that say where a network comes from, and loading it by them. */
#ifndef NT_RUNTIME_CONNECTOME_SOURCE_H
#define NT_RUNTIME_CONNECTOME_SOURCE_H

#include "runtime/connectome/settings.h"

extern const nt_key_table nt_connectome_keys;

/* `source` holds an nt_connectome_config. `connectome` starts zeroed, and needs
 * nt_connectome_release whatever this returns. */
bool nt_connectome_load(nt_connectome *connectome, const nt_value *source, const nt_loader *loader);
void nt_connectome_release(nt_connectome *connectome);

#endif
