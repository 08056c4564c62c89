/* One instance of the plugin, which is one ROS node. */
#ifndef NT_PLUGINS_ROS2_NODE_H
#define NT_PLUGINS_ROS2_NODE_H

#include <semaphore.h>

#include "domain.h"
#include "health.h"

#define WAITING_LINES 32

/* From the node's thread to the ticks, since only those may call the host's log. */
typedef struct line_queue {
    char lines[WAITING_LINES][LINE_BYTES];
    atomic_uint put;
    atomic_uint taken;
} line_queue;

/* What the ticks leave for the node's threads. */
typedef struct tick_news {
    atomic_bool ticked;
    _Atomic(const feed *) lacking; /* the input that keeps commands from being sent, or NULL */
    _Atomic uint32_t flags;        /* the guards', since the last diagnostics */
    sem_t offered;                 /* there are messages to send */
} tick_news;

typedef struct node {
    const nt_plugin_host *host;
    node_name name;
    domain domain;
    int priority;
    bool joins_at_once;
    int64_t diagnostics_ns; /* between them, or NEVER */
    subscription *subscriptions;
    size_t subscription_count;
    publication *publications;
    size_t publication_count;

    tick_news news;
    line_queue log;
    atomic_bool quit;
    atomic_bool connected; /* discovery has had its time with every topic */
    pthread_t thread;
    bool running;

    /* The rest belong to that thread. */
    ros_graph graph;
    checkup *checkups; /* for each subscription, and then each publication */
    dds_entity_t diagnostics_writer;
} node;

/* [activate] Starts the thread, which joins the domain at the first tick. If this process is there
 * already, as in an edit, it joins now and waits a while for its peers, so that no command is lost.
 */
void node_start(node *self);

/* Accepts one that never started. */
void node_stop(node *self);

/* [tick] Gives the host what the node's thread has to say. */
void node_pass_on_lines(node *self);

#endif
