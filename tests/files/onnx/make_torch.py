"""Writes torch_*.onnx with PyTorch's TorchScript exporter, and dynamo_*.onnx with its newer one."""

import io
import zlib

import onnx
import torch
import torch_policies as policies
from saving import is_wanted, save
from torch import nn

# The policy, its opset for each exporter, and options. None leaves an exporter out.
GRAPHS = {
    "mlp": (policies.Mlp, 11, 18, {}),
    "mlp_listed": (policies.Mlp, 9, None, {"keep_initializers_as_inputs": True}),
    "mlp_unfolded": (policies.Mlp, 14, 21, {"folded": False, "dynamic": True}),
    "mlp_external": (policies.Mlp, 17, 20, {"external": True}),
    "mlp_functions": (policies.Mlp, 15, None, {"export_modules_as_functions": True}),
    "mlp_scripted": (policies.Mlp, 12, None, {"scripted": True}),
    "vector": (policies.Vector, 10, 18, {}),
    "lstm": (policies.Lstm, 11, 18, {}),
    "lstm_two": (lambda: policies.Lstm(2), 9, 20, {}),
    "lstm_unfolded": (lambda: policies.Lstm(bias=False), 17, None, {"folded": False}),
    "gru": (policies.Recurrent, 18, 18, {}),
    "gru_two": (lambda: policies.Recurrent(2), 11, 21, {}),
    "rnn": (lambda: policies.Recurrent(kind=nn.RNN), 14, None, {}),
    "lstm_sequence": (policies.Sequence, 13, 18, {"dynamic": True}),
    "gru_both_ways": (lambda: policies.Sequence(nn.GRU, True), 16, None, {}),
    "actuator": (policies.Actuator, 12, None, {}),
    "cells": (policies.Cells, 14, 18, {}),
    "written_gru": (policies.WrittenGru, 11, 19, {"dynamic": True}),
    "tensordict": (policies.TensorDict, 17, 18, {}),
    "buffer": (policies.Buffer, 13, 20, {}),
    "rolled": (policies.Rolled, 11, 18, {}),
    "assigned": (policies.Assigned, 13, 18, {}),
    "estimator": (policies.Estimator, 11, 18, {"dynamic": True}),
    "estimator_old": (policies.Estimator, 9, None, {}),
    "variational": (policies.Variational, 12, 21, {"dynamic": True}),
    "adaptation": (policies.Adaptation, 11, 18, {"dynamic": True}),
    "temporal": (policies.Temporal, 13, 18, {}),
    "pooled": (policies.Pooled, 17, 18, {}),
    "experts": (policies.Experts, 11, 18, {}),
    "experts_best": (lambda: policies.Experts(2), 17, 20, {}),
    "blended": (policies.Blended, 12, 18, {}),
    "grouped": (policies.Grouped, 9, 18, {}),
    "transformer": (policies.Transformer, 14, 20, {}),
    "causal": (policies.Causal, 14, None, {"dynamic": True}),
    "causal_fused": (lambda: policies.Causal(fused=True), 16, 18, {}),
    "games": (policies.Games, 9, 18, {}),
    "discrete": (policies.Discrete, 17, 18, {"dynamic": True}),
    "squashed": (policies.Squashed, 13, 18, {}),
    "squashed_functions": (policies.Squashed, 17, None, {"export_modules_as_functions": True}),
    "tracking": (policies.Tracking, 11, 18, {}),
    "skills": (policies.Skills, 15, 18, {}),
    "rotating": (policies.Rotating, 16, 18, {}),
    "norms": (policies.Norms, 10, None, {"folded": False}),
    "norms_rms": (lambda: policies.Norms(rms=True), None, 21, {}),
    "residual": (policies.Residual, 11, 18, {}),
    "activations": (policies.Activations, 12, 20, {}),
    "activations_new": (policies.Activations, 20, None, {}),
    "f16_weights": (lambda: policies.Stored(torch.float16), 13, None, {"folded": False}),
    "bf16_weights": (lambda: policies.Stored(torch.bfloat16), 19, 21, {"folded": False}),
    "f16_sums": (lambda: policies.Stored(torch.float16, computes=True), 17, None, {}),
    "f64_sums": (lambda: policies.Stored(torch.float64, computes=True), 13, 18, {}),
}


def build(make, name):
    """Every parameter and statistic is moved off its default, at which a mistake could hide."""
    torch.manual_seed(zlib.crc32(name.encode()))
    policy = make().eval()
    with torch.no_grad():
        for parameter in policy.parameters():
            parameter += 0.15 * torch.randn_like(parameter)
        for module in policy.modules():
            if isinstance(module, nn.BatchNorm1d):
                module.running_mean.normal_(0, 0.3)
                module.running_var.uniform_(0.5, 2)
    return policy


def examples(policy, rows=None):
    return tuple(
        torch.zeros(rows or shape[0], *shape[1:], dtype=torch.bool if name == "is_init" else None)
        for name, shape in policy.inputs.items()
    )


def export_traced(policy, opset, dynamic=False, folded=True, scripted=False, **options):
    file = io.BytesIO()
    torch.onnx.export(
        torch.jit.script(policy) if scripted else policy,
        examples(policy),
        file,
        dynamo=False,
        opset_version=opset,
        input_names=[*policy.inputs],
        output_names=policy.outputs,
        dynamic_axes={name: {0: "batch"} for name in [*policy.inputs, *policy.outputs] if dynamic},
        do_constant_folding=folded,
        **options,
    )
    return onnx.load_from_string(file.getvalue())


def export_dynamo(policy, opset, dynamic=False, folded=True):
    batch = torch.export.Dim("batch")
    return torch.onnx.export(
        policy,
        examples(policy, 2 if dynamic else None),
        dynamo=True,
        opset_version=opset,
        input_names=[*policy.inputs],
        output_names=policy.outputs,
        dynamic_shapes=[{0: batch} for _ in policy.inputs] if dynamic else None,
        optimize=folded,
        verbose=False,
    ).model_proto


def write(name, export, make, opset, external=False, **options):
    policy = build(make, name)
    model = export(policy, opset, **options)
    onnx.helper.set_model_props(model, getattr(policy, "metadata", {}))
    save(model, name, external)


if __name__ == "__main__":
    for name, (make, traced, dynamo, options) in GRAPHS.items():
        if traced and is_wanted(f"torch_{name}"):
            write(f"torch_{name}", export_traced, make, traced, **options)
        if dynamo and is_wanted(f"dynamo_{name}"):
            write(f"dynamo_{name}", export_dynamo, make, dynamo, **options)
