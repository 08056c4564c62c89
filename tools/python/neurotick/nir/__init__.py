"""Graphs in NIR, the Neuromorphic Intermediate Representation, as models.

`reading` makes one flat graph of `node`s. `shapes` checks what flows along its edges, `loops`
picks the edges that wait a step, and `lowering` writes each node as ops. `importing` runs them.
"""
