/* A change is what the ticking thread does at a boundary on behalf of a command: copies for a
 * snapshot, new constants, or a swap. All slow work is done beforehand, by whoever holds the
 * control's lock. So there is one change at a time. */
#ifndef NT_RUNTIME_ENGINE_CHANGE_H
#define NT_RUNTIME_ENGINE_CHANGE_H

#include "runtime/engine/engine.h"
#include "runtime/instance/transfer.h"

typedef enum nt_switch {
    NT_SWITCH_NOT,
    NT_SWITCH_OFF,
    NT_SWITCH_ON
} nt_switch;

struct nt_change {
    nt_transfer transfer;
    bool awaits_job;   /* it copies what an update writes beside the ticks */
    bool saves_guards; /* only with `awaits_job` */
    nt_switch learning;

    /* An edit has a table, plugins and perhaps a stream, and for a rebuilt model an instance. Once
     * the change is made, these are the ones that it replaced, and the host may still be looking at
     * them. */
    nt_port_table *table;
    nt_plugin_set *plugins;
    nt_stream *stream;
    nt_instance *instance;
    bool fades;
    bool catches_up; /* see NT_CATCHES_UP */
    uint32_t spoiled_ticks;

    uint64_t rewrites; /* the handover's, when the transfer last went on */

    /* The outcome. */
    bool made;
    uint64_t tick;      /* the first one after it */
    nt_port broken;     /* a bound port that it would have broken, or NT_NO_PORT */
    nt_failure failure; /* why it was not made, unless a port is `broken` */
};

/* A change that does nothing yet. */
nt_change nt_change_for(const nt_engine *engine);

/* Returns once the change is made or refused. The engine's own user says `direct`, and makes it
 * itself; the control thread waits for a boundary. */
bool nt_change_make(nt_engine *engine, nt_change *change, bool direct, nt_failure *failure);

/* Frees all that the change holds, once the host can no longer be reading any of that. */
void nt_change_release(nt_engine *engine, nt_change *change, bool direct);

/* For the ticking thread, with the tick settled: goes on with the change on offer, if there is one.
 * Unless it `may_wait`, that can take more boundaries. False if the device has failed. */
bool nt_engine_pass_boundary(nt_engine *engine, bool may_wait);

#endif
