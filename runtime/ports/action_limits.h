/* Tells planners what the guards of their outputs will let through. */
#ifndef NT_RUNTIME_PORTS_ACTION_LIMITS_H
#define NT_RUNTIME_PORTS_ACTION_LIMITS_H

#include "runtime/ports/port_table.h"

/* Before each act: writes the limits of each of the plan's `actions` among the held inputs. */
void nt_port_table_limit_actions(nt_port_table *table, const nt_action *actions);

#endif
