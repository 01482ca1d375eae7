"""Each case in PyTorch, by the part of its name before the slash.

The arguments are the case's inputs, in the order that its C++ makes them.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

Operation = Callable[..., Any]

EPS = 1e-5
LARGE = 1 << 26  # As in cases/common.hpp.


def write_misaligned(y: Tensor, x: Tensor) -> Tensor:
    y[:, 1:-1] = 2 * x
    return y


def stencil(u: Tensor) -> Tensor:
    return u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:] - 4 * u[1:-1, 1:-1]


def n_body(position: Tensor, mass: Tensor) -> Tensor:
    offset = position - position[:, None]
    inverse = torch.rsqrt(offset.square().sum(-1, keepdim=True) + 0.01)
    return (offset * (mass * inverse**3)).sum(1)


def quantized_matmul(x: Tensor, w: Tensor) -> Tensor:
    return torch._int_mm(x.view(torch.int8) - 60, (w.view(torch.int8) - 60).T).long()


def group_norm(x: Tensor, gamma: Tensor, beta: Tensor) -> Tensor:
    return F.group_norm(x.flatten(1, 2), x.shape[1], gamma.flatten(), beta.flatten(), EPS)


def on_nhwc(operation: Operation) -> Operation:
    """Hands NHWC tensors to an operation as channels-last NCHW, and back. Neither takes a copy."""
    return lambda *images: operation(*(x.permute(0, 3, 1, 2) for x in images)).permute(0, 2, 3, 1)


def conv(x: Tensor, w: Tensor, stride: int = 1) -> Tensor:
    """Padded by half the filter."""
    return F.conv2d(x, w, None, stride, w.shape[-1] // 2, 1, x.shape[1] // w.shape[1])


def attention(q: Tensor, k: Tensor, v: Tensor, causal: bool = False) -> Tensor:
    grouped = q.shape[1] != k.shape[1]
    return F.scaled_dot_product_attention(q, k, v, is_causal=causal, enable_gqa=grouped)


OPERATIONS: dict[str, Operation] = {
    # Elementwise
    "gelu_fma": lambda a, b, c: F.gelu(a * b + c),
    "fma": lambda a, b, c: a * b + c,
    "tanh_chain": lambda a, b: torch.tanh(2 * torch.tanh(a) + b),
    "exp_chain": lambda a, b: torch.exp(-torch.exp(a) * b),
    "log_chain": lambda a, b: torch.log(1 + torch.exp(a)) * b,
    "add": lambda a, b: a + b,
    "normalise": lambda pixels: (pixels.float() / 255 - 0.45) / 0.225,
    "sum_and_difference": lambda a, b: (a + b, a - b),
    # Views
    "aligned_slice": lambda x: 2 * x[:, 64:-64],
    "misaligned_slice": lambda x: 2 * x[:, 1:-1],
    "every_other_column": lambda x: 2 * x[:, ::2],
    "write_misaligned": write_misaligned,
    "stencil": stencil,
    "pad": lambda x: F.pad(x, (1, 2)),
    "concat": lambda a, b: torch.cat((a, b), 1),
    "roll": lambda x: x.roll(3, 1),
    # Permutes
    "transpose_add": lambda a, b: b + a.T,
    "transpose": lambda x: x.T.contiguous(),
    "nchw_to_nhwc": lambda x: x.permute(0, 2, 3, 1).contiguous(),
    "nhwc_to_nchw": lambda x: x.permute(0, 3, 1, 2).contiguous(),
    "split_heads": lambda x: x.permute(0, 2, 1, 3).contiguous(),
    # Reductions
    "squared_distance": lambda a, b: (a - b).square().sum(),
    "sum": lambda x: x.sum(),
    "argmax": lambda x: x.argmax(),
    "mean_and_variance": lambda x: torch.var_mean(x, correction=0),
    "row_sum": lambda x: x.sum(1),
    "row_argmax": lambda x: x.argmax(1),
    "column_sum": lambda x: x.sum(0),
    "middle_sum": lambda x: x.sum(1),
    "pairwise_distances": lambda p, q: (p[:, None] - q).square().sum(-1).sqrt(),
    "n_body": n_body,
    # Rows
    "scaled_softmax": lambda x: (x * 0.125).softmax(-1),
    "softmax": lambda x: x.softmax(-1),
    "column_softmax": lambda x: x.softmax(0),
    "residual_layer_norm": lambda x, r, g, b: F.layer_norm(x + r, g.shape, g, b, EPS),
    "rms_norm": lambda x, gamma: F.rms_norm(x, gamma.shape, gamma, EPS),
    "group_norm": group_norm,
    "cross_entropy": lambda x, label: F.cross_entropy(x, label[:, 0], reduction="none"),
    "cosine_similarity": lambda a, b: F.cosine_similarity(a, b),
    # Scans and indexing
    "cumsum": lambda x: x.cumsum(-1),
    "column_cumsum": lambda x: x.cumsum(0),
    "take_rows": lambda table, index: table.index_select(0, index),
    "add_rows": lambda table, index, rows: table.index_add(0, index, rows),
    "histogram": lambda counts, bins: counts.index_add(0, bins, torch.ones_like(bins)),
    # Only the values are checked: PyTorch leaves the order of equals open.
    "top_8": lambda x: x.topk(8).values,
    "top_2": lambda x: x.topk(2).values,
    "monte_carlo": lambda sigma: (sigma * torch.randn(LARGE, device=sigma.device)).exp().mean(),
    # Products and images
    "matmul": lambda a, b: a @ b,
    "dense_gelu": lambda x, w, bias: F.gelu(torch.addmm(bias, x, w)),
    "dense_relu": lambda x, w, bias: F.relu(torch.addmm(bias, x, w)),
    "conv": on_nhwc(conv),
    "strided_conv": on_nhwc(lambda x, w: conv(x, w, 2)),
    "conv_block": on_nhwc(lambda x, w, bias, skip: F.relu(conv(x, w) + bias + skip)),
    "depthwise": on_nhwc(lambda x, w: F.relu6(conv(x, w))),
    "attention": attention,
    "causal_attention": lambda q, k, v: attention(q, k, v, causal=True),
    "max_pool": on_nhwc(lambda x: F.max_pool2d(x, 3, 2, 1)),
    "avg_pool": on_nhwc(lambda x: F.avg_pool2d(x, 2)),
    "bilinear": on_nhwc(lambda x: F.interpolate(x, scale_factor=2, mode="bilinear")),
    "nearest": on_nhwc(lambda x: F.interpolate(x, scale_factor=2)),
    # Breadth
    "pow": torch.pow,
    "atan2": torch.atan2,
    "sin_times": lambda a, b: a.sin() * b,
    "log2_times": lambda a, b: a.log2() * b,
    "over_sqrt": lambda a, b: a / b.sqrt(),
    "fmax": torch.fmax,
    "to_bytes": lambda x: x.to(torch.uint8),
    "integer_mod": torch.remainder,
    "flip": lambda x: x.flip(1),
    "row_var": lambda x: x.var(1, correction=0),
    "row_max": lambda x: x.amax(1),
    "row_logsumexp": lambda x: x.logsumexp(1),
    "cummax": lambda x: x.cummax(1).values,
    "log_softmax": lambda x: x.log_softmax(1),
    "take_along": lambda x, places: x.gather(1, places),
    "sort": lambda x: x.sort(descending=True).values,
    "vector_times_matrix": lambda a, v: v @ a,
    "padded_avg_pool": on_nhwc(lambda x: F.avg_pool2d(x, 3, 1, 1)),
    "global_pool": lambda x: x.amax((1, 2), keepdim=True),
    "conv_transpose": on_nhwc(lambda x, w: F.conv_transpose2d(x, w.transpose(0, 1), stride=2)),
    "quantized_matmul": quantized_matmul,
}
