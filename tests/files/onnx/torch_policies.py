"""Tiny policies, laid out as robot projects lay out theirs.

`inputs` gives each input's shape, in order, and `outputs` the outputs' names. An input X_in is
state if there is an output X_out, or if state.json pairs it.
"""

import math

import torch
import torch.nn.functional as F
from torch import nn


def mlp(*sizes, activation=nn.ELU):
    layers = []
    for before, after in zip(sizes, sizes[1:], strict=False):
        layers += [nn.Linear(before, after), activation()]
    return nn.Sequential(*layers[:-1])


class Policy(nn.Module):
    inputs = {"obs": (1, 6)}
    outputs = ["actions"]


class Normalizer(nn.Module):
    def __init__(self, size):
        super().__init__()
        self.register_buffer("_mean", torch.randn(1, size))
        self.register_buffer("_std", torch.rand(1, size) + 0.5)

    def forward(self, x):
        return (x - self._mean) / (self._std + 1e-2)


class Mlp(Policy):
    """Isaac Lab with rsl_rl."""

    def __init__(self):
        super().__init__()
        self.normalizer, self.actor = Normalizer(6), mlp(6, 9, 8, 5, 3)

    def forward(self, obs):
        return self.actor(self.normalizer(obs))


class Vector(Policy):
    """Inputs with no batch, so that a layer is MatMul and Add."""

    inputs = {"mlp_input": (6,), "commands": (3,)}

    def __init__(self):
        super().__init__()
        self.actor = mlp(9, 7, 3)

    def forward(self, obs, commands):
        return self.actor(torch.cat([obs, commands * torch.tensor([2, 2, 0.25])])).clamp(-0.4, 0.4)


class Lstm(Policy):
    outputs = ["actions", "h_out", "c_out"]

    def __init__(self, layers=1, bias=True):
        super().__init__()
        self.inputs = {"obs": (1, 6), "h_in": (layers, 1, 5), "c_in": (layers, 1, 5)}
        self.normalizer, self.actor = Normalizer(6), mlp(5, 7, 3)
        self.rnn = nn.LSTM(6, 5, layers, bias=bias)

    def forward(self, obs, h, c):
        x, (h, c) = self.rnn(self.normalizer(obs).unsqueeze(0), (h, c))
        return self.actor(x.squeeze(0)), h, c


class Recurrent(Policy):
    outputs = ["actions", "h_out"]

    def __init__(self, layers=1, kind=nn.GRU):
        super().__init__()
        self.inputs = {"obs": (1, 6), "h_in": (layers, 1, 5)}
        self.rnn, self.actor = kind(6, 5, layers), mlp(5, 7, 3)

    def forward(self, obs, h):
        x, h = self.rnn(obs.unsqueeze(0), h)
        return self.actor(x.squeeze(0)), h


class Sequence(Policy):
    """A recurrent layer that reads a whole history on each tick, from zeros."""

    inputs = {"history": (1, 5, 3)}

    def __init__(self, kind=nn.LSTM, bidirectional=False):
        super().__init__()
        self.rnn = kind(3, 4, batch_first=True, bidirectional=bidirectional)
        self.head = nn.Linear(4 + 4 * bidirectional, 3)

    def forward(self, history):
        return self.head(self.rnn(history)[0][:, -1])


class Actuator(Policy):
    """One LSTM for every joint, whose batch is the joints."""

    inputs = {"errors": (3, 1, 2), "h_in": (2, 3, 4), "c_in": (2, 3, 4)}
    outputs = ["torques", "h_out", "c_out"]

    def __init__(self):
        super().__init__()
        self.rnn, self.head = nn.LSTM(2, 4, 2, batch_first=True), nn.Linear(4, 1)

    def forward(self, errors, h, c):
        x, (h, c) = self.rnn(errors * torch.tensor([2.0, 0.25]), (h, c))
        return 20 * self.head(x).flatten(), h, c


class Cells(Policy):
    inputs = {"obs": (1, 6), "h_in": (1, 4), "c_in": (1, 4), "g_in": (1, 3)}
    outputs = ["actions", "h_out", "c_out", "g_out"]

    def __init__(self):
        super().__init__()
        self.lstm, self.gru, self.head = nn.LSTMCell(6, 4), nn.GRUCell(4, 3), nn.Linear(9, 3)

    def forward(self, obs, h, c, g):
        h, c = self.lstm(obs, (h, c))
        g = self.gru(h, g)
        return self.head(torch.cat([obs, g], -1)), h, c, g


class WrittenGru(Policy):
    """A cell in the manner of Dreamer's, with a norm inside."""

    inputs = {"obs": (1, 6), "carry": (1, 4)}
    outputs = ["actions", "next_carry"]

    def __init__(self):
        super().__init__()
        self.gates, self.norm, self.head = nn.Linear(10, 12), nn.LayerNorm(12), nn.Linear(4, 3)

    def forward(self, obs, h):
        reset, candidate, update = self.norm(self.gates(torch.cat([obs, h], -1))).chunk(3, -1)
        update = torch.sigmoid(update - 1)
        h = update * torch.tanh(torch.sigmoid(reset) * candidate) + (1 - update) * h
        return self.head(h), h


class TensorDict(Policy):
    """TorchRL: flags that clear the state, inputs that nothing reads, and tuples for names."""

    inputs = {"command": (1, 2), "policy": (1, 4), "is_init": (1, 1), "hx": (1, 4), "priv": (1, 3)}
    outputs = ["action", "('next', 'hx')", "loc", "scale", "sample_log_prob"]

    def __init__(self):
        super().__init__()
        self.encoder = nn.Sequential(nn.Linear(6, 5), nn.LayerNorm(5), nn.Mish())
        self.cell, self.head = nn.GRUCell(5, 4), nn.Linear(4, 3)
        self.std = nn.Parameter(torch.rand(3) + 0.5)

    def forward(self, command, policy, is_init, hx, priv):
        x = self.encoder(torch.cat([command, policy], -1))
        hx = self.cell(x, torch.where(is_init, torch.zeros_like(hx), hx))
        loc = self.head(hx * (~is_init).float() + 0.5 * hx)
        scale = torch.ones_like(loc) * self.std
        action = loc.tanh()
        log_prob = -((action - loc) ** 2) / (2 * scale**2) - scale.log() - math.log(2 * math.pi) / 2
        return action, hx, loc, scale, log_prob.sum(-1)


class Buffer(Policy):
    """The history, the last action and a phase are state."""

    inputs = {"obs": (1, 3), "history_in": (1, 4, 5), "last_in": (1, 2), "step_in": (1, 1)}
    outputs = ["actions", "history_out", "last_out", "step_out"]

    def __init__(self):
        super().__init__()
        self.actor = mlp(22, 6, 2)

    def forward(self, obs, history, last, step):
        frame = torch.cat([obs, last], -1)
        history = torch.cat([history[:, 1:], frame.unsqueeze(1)], 1)
        history = torch.where(
            (step == 0).unsqueeze(-1), frame.unsqueeze(1).repeat(1, 4, 1), history
        )
        phase = torch.remainder(step, 16) * (math.pi / 8)
        action = self.actor(torch.cat([history.flatten(1), phase.sin(), phase.cos()], -1))
        return 0.8 * action + 0.2 * last, history, action, step + 1


class Rolled(Policy):
    """A history that is updated in place."""

    inputs = {"obs": (1, 3), "history_in": (1, 4, 3)}
    outputs = ["actions", "history_out"]

    def __init__(self):
        super().__init__()
        self.actor = mlp(12, 6, 3)

    def forward(self, obs, history):
        history = torch.roll(history, -1, 1)
        history[:, -1] = obs
        return self.actor(history.flip(1).transpose(1, 2).reshape(1, -1)), history


class Assigned(Policy):
    """Slices that are scaled or overwritten in place, and joints in the robot's order."""

    def __init__(self):
        super().__init__()
        self.actor = mlp(6, 7, 4)
        self.register_buffer("order", torch.tensor([2, 0, 3, 1]))

    def forward(self, obs):
        obs = obs.clone()
        obs[:, :2] *= 0.25
        obs[:, 4:5] = 0
        obs[:, 2:4] = obs[:, 2:4].clamp(-1, 1)
        targets = torch.zeros(obs.shape[0], 6)
        targets[:, [0, 1, 4, 5]] = self.actor(obs)[:, self.order]
        return targets


class Estimator(Policy):
    """HIMLoco: a velocity and a latent of unit length, from the history."""

    inputs = {"obs": (1, 12)}

    def __init__(self):
        super().__init__()
        self.encoder, self.actor = mlp(12, 6, 7), mlp(11, 6, 3)

    def forward(self, history):
        parts = self.encoder(history)
        latent = F.normalize(parts[..., 3:], dim=-1, p=2)
        return self.actor(torch.cat([history[:, :4], parts[..., :3], latent], 1))


class Variational(Policy):
    """DreamWaQ: two heads on one encoder."""

    inputs = {"obs": (1, 4), "obs_history": (1, 3, 4)}
    outputs = ["actions", "velocity", "spread"]

    def __init__(self):
        super().__init__()
        self.encoder, self.actor = mlp(12, 5), mlp(9, 6, 3, activation=nn.LeakyReLU)
        self.velocity, self.latent = nn.Linear(5, 3), nn.Linear(5, 4)

    def forward(self, obs, history):
        code = F.elu(self.encoder(history.view(history.size(0), -1)))
        velocity = self.velocity(code)
        mean, log_variance = self.latent(code).split(2, -1)
        action = self.actor(torch.cat([velocity, mean, obs], -1))
        return action, velocity, (0.5 * log_variance).exp()


class Adaptation(Policy):
    """RMA and Extreme Parkour: a layer on each frame, and then convolutions over time."""

    inputs = {"obs": (1, 34)}

    def __init__(self):
        super().__init__()
        self.frame, self.actor = nn.Linear(3, 4), mlp(10, 5, 3)
        self.convolutions = nn.Sequential(
            nn.Conv1d(4, 3, 4, 2), nn.ELU(), nn.Conv1d(3, 2, 2), nn.ELU(), nn.Flatten()
        )

    def forward(self, obs):
        count = obs.shape[0]
        frames = F.elu(self.frame(obs[:, -30:].reshape(count * 10, -1)))
        latent = self.convolutions(frames.reshape(count, 10, -1).permute(0, 2, 1))
        return self.actor(torch.cat([obs[:, :4], latent], 1))


class Temporal(Policy):
    """Causal, dilated and depthwise convolutions, with a skip."""

    inputs = {"history": (1, 3, 8)}

    def __init__(self):
        super().__init__()
        self.chomped = nn.utils.parametrizations.weight_norm(nn.Conv1d(3, 4, 2, padding=1))
        self.dilated, self.skip = nn.Conv1d(4, 4, 3, dilation=2), nn.Conv1d(3, 4, 1, bias=False)
        self.depthwise = nn.Conv1d(4, 4, 3, padding="same", groups=4)
        self.norm, self.head = nn.BatchNorm1d(4), nn.Linear(8, 3)

    def forward(self, history):
        x = F.relu(self.chomped(history)[:, :, :-1].contiguous())
        x = F.relu(self.norm(self.dilated(F.pad(x, (4, 0)))) + self.skip(history))
        x = self.depthwise(x)
        return self.head(torch.cat([x[:, :, -1], x.mean(2)], 1))


class Pooled(Policy):
    inputs = {"scan": (1, 1, 16)}

    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(
            nn.Conv1d(1, 4, 3, padding=1, padding_mode="circular"),
            nn.GroupNorm(2, 4),
            nn.MaxPool1d(2),
            nn.Conv1d(4, 3, 3, padding=1, padding_mode="replicate"),
            nn.Tanh(),
            nn.AvgPool1d(2),
            nn.Conv1d(3, 3, 3, padding=1, padding_mode="reflect"),
            nn.AdaptiveAvgPool1d(1),
            nn.Flatten(),
            nn.Linear(3, 3),
        )

    def forward(self, scan):
        return self.layers(scan)


class Experts(Policy):
    """Separate experts, of which the best few may be picked."""

    def __init__(self, best=None):
        super().__init__()
        self.gate, self.best = nn.Linear(6, 3), best
        self.experts = nn.ModuleList(mlp(6, 4, 3) for _ in range(3))

    def forward(self, obs):
        answers = torch.stack([expert(obs) for expert in self.experts], 1)
        if not self.best:
            return (F.softmax(self.gate(obs), -1).unsqueeze(-1) * answers).sum(1)
        scores, chosen = self.gate(obs).topk(self.best, -1)
        answers = answers.gather(1, chosen.unsqueeze(-1).expand(-1, -1, 3))
        return torch.bmm(scores.softmax(-1).unsqueeze(1), answers).squeeze(1)


class Blended(Policy):
    """Experts whose weights are mixed."""

    def __init__(self):
        super().__init__()
        self.gate = nn.Linear(6, 3)
        self.first, self.bias = nn.Parameter(torch.randn(3, 6, 4)), nn.Parameter(torch.randn(3, 4))
        self.second = nn.Parameter(torch.randn(3, 4, 2))

    def forward(self, obs):
        shares = F.softmax(self.gate(obs), 1)
        weight = (shares @ self.first.flatten(1)).view(-1, 6, 4)
        x = F.elu(torch.baddbmm((shares @ self.bias).unsqueeze(1), obs.unsqueeze(1), weight))
        return torch.einsum("be,bea->ba", shares, torch.einsum("bi,eia->bea", x[:, 0], self.second))


class Grouped(Policy):
    """Experts as the groups of a convolution."""

    def __init__(self):
        super().__init__()
        self.body, self.gate = nn.Linear(6, 9), nn.Linear(6, 3)
        self.experts = nn.Conv1d(9, 6, 1, groups=3)

    def forward(self, obs):
        answers = self.experts(F.elu(self.body(obs)).unsqueeze(-1)).reshape(-1, 3, 2)
        mixed = torch.sum(self.gate(obs).softmax(-1)[..., None] * answers, 1)
        return mixed / (mixed.norm(dim=-1, keepdim=True) + 0.1)


class Transformer(Policy):
    inputs = {"history": (1, 3, 3)}

    def __init__(self):
        super().__init__()
        self.embed, self.head = nn.Linear(3, 4), nn.Linear(4, 3)
        self.token = nn.Parameter(torch.randn(1, 1, 4))
        self.places = nn.Embedding(4, 4)
        self.layer = nn.TransformerEncoderLayer(4, 2, 6, activation="gelu", batch_first=True)

    def forward(self, history):
        x = torch.cat([self.token.expand(history.shape[0], -1, -1), self.embed(history)], 1)
        return self.head(self.layer(x + self.places(torch.arange(x.shape[1])))[:, 0])


class Causal(Policy):
    inputs = {"history": (1, 4, 3)}

    def __init__(self, fused=False):
        super().__init__()
        self.project, self.head, self.fused = nn.Linear(3, 12), nn.Linear(4, 3), fused

    def forward(self, history):
        count, steps, _ = history.shape
        q, k, v = self.project(history).view(count, steps, 3, 2, 2).permute(2, 0, 3, 1, 4)
        if self.fused:
            x = F.scaled_dot_product_attention(q, k, v, is_causal=True)
        else:
            later = torch.triu(torch.ones(steps, steps), 1).bool()
            scores = q @ k.transpose(-2, -1) / math.sqrt(2)
            x = scores.masked_fill(later, -math.inf).softmax(-1) @ v
        return self.head(x.transpose(1, 2).reshape(count, steps, 4).mean(1))


class Games(Policy):
    """rl_games: a clipped running mean in f64, and three heads."""

    outputs = ["mu", "log_std", "value"]

    def __init__(self):
        super().__init__()
        self.register_buffer("running_mean", torch.randn(6).double())
        self.register_buffer("running_var", torch.rand(6).double() / 4)
        self.body, self.mu, self.value = mlp(6, 7, 5), nn.Linear(5, 3), nn.Linear(5, 1)
        self.sigma = nn.Parameter(torch.randn(3))

    def forward(self, obs):
        x = (obs - self.running_mean.float()) / torch.sqrt(self.running_var.float() + 1e-5)
        x = F.elu(self.body(torch.clamp(x, min=-5.0, max=5.0)))
        mu = self.mu(x)
        return mu, mu * 0 + self.sigma, self.value(x)


class Discrete(Policy):
    """Stable-Baselines3's PPO, for a choice among actions."""

    outputs = ["action", "value", "log_prob"]

    def __init__(self):
        super().__init__()
        self.actor, self.critic = (mlp(6, 6, size, activation=nn.Tanh) for size in (4, 1))

    def forward(self, obs):
        obs = obs.float().flatten(1)
        logits = self.actor(obs)
        logits = logits - logits.logsumexp(-1, keepdim=True)
        action = torch.argmax(F.softmax(logits, -1), 1)
        return action, self.critic(obs), logits.gather(-1, action.unsqueeze(-1)).squeeze(-1)


class Squashed(Policy):
    """SAC, with an action's bounds."""

    outputs = ["action", "std"]

    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(nn.Linear(6, 7), nn.LayerNorm(7), nn.SiLU(), nn.Linear(7, 6))
        self.register_buffer("low", -torch.rand(3))
        self.register_buffer("high", torch.rand(3))

    def forward(self, obs):
        mean, log_std = self.body(obs).chunk(2, -1)
        action = torch.max(torch.min(mean.tanh(), self.high), self.low)
        return action, F.softplus(log_std.clamp(min=-0.2)) + 1e-3


class Tracking(Policy):
    """BeyondMimic: the reference motion is in the graph, as tables that a step indexes."""

    inputs = {"obs": (1, 6), "time_step": (1, 1)}
    outputs = ["actions", "joint_pos", "joint_vel", "body_pos_w", "body_quat_w"]
    metadata = {"joint_names": "hip,knee,ankle", "action_scale": "0.250,0.250,0.500"}

    def __init__(self):
        super().__init__()
        self.normalizer, self.actor = Normalizer(6), mlp(6, 7, 3)
        self.tables = [torch.randn(5, *shape) for shape in ([3], [3], [2, 3], [2, 4])]

    def forward(self, obs, time_step):
        step = torch.clamp(time_step.long().squeeze(-1), max=4)
        return self.actor(self.normalizer(obs)), *(table[step] for table in self.tables)


class Skills(Policy):
    """An input picks an embedding and a head."""

    inputs = {"obs": (1, 6), "skill": (1,)}

    def __init__(self):
        super().__init__()
        self.embedding, self.stand, self.walk = nn.Embedding(3, 2), nn.Linear(6, 3), mlp(11, 5, 3)

    def forward(self, obs, skill):
        skill = skill.abs().round().clamp(0, 2).long()
        x = torch.cat([obs, self.embedding(skill), F.one_hot(skill, 3).float()], -1)
        still = (obs[:, :2].norm(dim=1, keepdim=True) < 0.9) & (skill != 2).unsqueeze(1)
        return torch.where(still, self.stand(obs), self.walk(x))


class Rotating(Policy):
    """The observation is computed in the graph, from a quaternion."""

    inputs = {"quat": (1, 4), "velocity": (1, 3)}

    def __init__(self):
        super().__init__()
        self.actor = mlp(6, 5, 3)

    def forward(self, quat, velocity):
        quat = quat / torch.linalg.norm(quat, dim=-1, keepdim=True)
        w, x, y, z = quat.unbind(-1)
        twice = 2 * torch.cross(quat[:, 1:], velocity, dim=-1)
        local = velocity - quat[:, :1] * twice + torch.cross(quat[:, 1:], twice, dim=-1)
        yaw = torch.atan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z))
        pitch = torch.asin((2 * (w * y - z * x)).clamp(-0.9, 0.9))
        return self.actor(torch.cat([local, torch.stack([yaw, pitch, w.sign()], -1)], -1))


class Norms(Policy):
    def __init__(self, rms=False):
        super().__init__()
        self.layers = nn.Sequential(
            nn.BatchNorm1d(6),
            nn.utils.parametrizations.weight_norm(nn.Linear(6, 5)),
            nn.BatchNorm1d(5),
            nn.ReLU(),
            nn.Dropout(),
            nn.Linear(5, 6, bias=False),
            nn.RMSNorm(6) if rms else nn.LayerNorm(6, elementwise_affine=False),
            nn.Linear(6, 3),
        )

    def forward(self, obs):
        return self.layers(obs)


class Residual(Policy):
    """Gated blocks with norms spelt by hand, and TD-MPC's softmax over groups."""

    def __init__(self):
        super().__init__()
        self.up, self.down, self.head = nn.Linear(6, 8), nn.Linear(4, 6), nn.Linear(6, 3)
        self.gain = nn.Parameter(torch.rand(6))

    def forward(self, obs):
        x = obs.sign() * torch.log1p(obs.abs())
        normed = x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + 1e-6) * self.gain
        gate, value = self.up(normed).chunk(2, -1)
        x = x + self.down(F.silu(gate) * value)
        x = (x - x.mean(-1, keepdim=True)) / (x.std(-1, keepdim=True) + 1e-5)
        return self.head(x.view(-1, 2, 3).softmax(-1).view(-1, 6))


class Activations(Policy):
    def __init__(self):
        super().__init__()
        self.body, self.head = nn.Linear(6, 4), nn.Linear(66, 2)
        self.functions = nn.ModuleList(
            [nn.SELU(), nn.CELU(0.7), nn.ELU(0.5), nn.GELU(), nn.GELU("tanh"), nn.Mish()]
            + [nn.PReLU(4), nn.LeakyReLU(0.2), nn.ReLU6(), nn.Hardtanh(), nn.Hardswish()]
            + [nn.Hardsigmoid(), nn.Softsign(), nn.Softplus(2), nn.LogSigmoid()]
            + [nn.LogSoftmax(-1), nn.GLU()]
        )

    def forward(self, obs):
        x = 4 * self.body(obs)
        return self.head(torch.cat([function(x) for function in self.functions], -1))


class Stored(Policy):
    """Weights in another type. With `computes`, the sums are in that type too."""

    def __init__(self, dtype, computes=False):
        super().__init__()
        self.first, self.second = nn.Linear(6, 8, dtype=dtype), nn.Linear(8, 3, dtype=dtype)
        self.dtype = dtype if computes else torch.float32

    def forward(self, obs):
        x = obs.to(self.dtype)
        for layer in (self.first, self.second):
            x = F.linear(x, layer.weight.to(self.dtype), layer.bias.to(self.dtype)).tanh()
        return x.float()
