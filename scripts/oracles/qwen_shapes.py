"""The shapes of the seeded checkpoints on a Qwen backbone."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Shape:
    # The backbone's config, with the keys that its generation of Qwen ships.
    config: dict[str, Any]
    # The id of the first added token of a tokenizer to train. Without it, the tiny checkpoint's own is kept.
    learned_tokens: int | None = None
    shards: int = 1
    # Rank 0 means a full-weight checkpoint.
    rank: int = 4
    alpha: int = 8
    # What Kev's head.pt, or another family's config, stores of the keys that have a default.
    head: dict[str, Any] = field(default_factory=dict)


SHARED = {"hidden_act": "silu", "rms_norm_eps": 1e-6, "attention_dropout": 0.0, "use_cache": True}
TINY = {
    "vocab_size": 768,
    "hidden_size": 64,
    "intermediate_size": 96,
    "num_attention_heads": 6,
    "num_key_value_heads": 2,
}
# For the checkpoints that add one trait to those of TINY's size.
SLIM = {"vocab_size": 768, "hidden_size": 32, "intermediate_size": 64}
PLAIN = {
    **SHARED,
    **TINY,
    "num_hidden_layers": 4,
    "max_position_embeddings": 32768,
    "rope_theta": 1000000,
    "use_sliding_window": False,
    "torch_dtype": "bfloat16",
}


def _qwen35(layers: int, mrope_section: list[int], **sizes: int) -> dict[str, Any]:
    return {
        "model_type": "qwen3_5_text",
        **SHARED,
        **sizes,
        "num_hidden_layers": layers,
        "layer_types": ["full_attention" if i % 4 == 3 else "linear_attention" for i in range(layers)],
        "full_attention_interval": 4,
        "attention_bias": False,
        "attn_output_gate": True,
        "linear_conv_kernel_dim": 4,
        "max_position_embeddings": 262144,
        "mlp_only_layers": [],
        "mtp_num_hidden_layers": 1,
        "mamba_ssm_dtype": "float32",
        "dtype": "bfloat16",
        "rope_parameters": {
            "mrope_interleaved": True,
            "mrope_section": mrope_section,
            "rope_type": "default",
            "rope_theta": 10000000,
            "partial_rotary_factor": 0.25,
        },
    }


def _tiny_qwen35(layers: int, key_size: int, value_size: int) -> dict[str, Any]:
    return _qwen35(
        layers,
        [2, 1, 1],
        **TINY,
        head_dim=32,
        linear_num_key_heads=2,
        linear_num_value_heads=6 if value_size < key_size else 4,
        linear_key_head_dim=key_size,
        linear_value_head_dim=value_size,
        tie_word_embeddings=False,
    )


def _slim_qwen35(heads: int, value_heads: int) -> dict[str, Any]:
    return _qwen35(
        4,
        [2, 1, 1],
        **SLIM,
        num_attention_heads=heads,
        num_key_value_heads=2,
        head_dim=32,
        linear_num_key_heads=2,
        linear_num_value_heads=value_heads,
        linear_key_head_dim=16,
        linear_value_head_dim=16,
        tie_word_embeddings=True,
    )


def _full_size(layers: int, shards: int, temperature: float, **sizes: int) -> Shape:
    config = _qwen35(
        layers,
        [11, 11, 10],
        **sizes,
        vocab_size=248320,
        head_dim=256,
        linear_num_key_heads=16,
        linear_key_head_dim=128,
        linear_value_head_dim=128,
        # Kev never reads an output table, so the disk is spared one.
        tie_word_embeddings=True,
    )
    return Shape(config, 248044, shards, rank=16, alpha=32, head={"temperature": temperature, "head_dim": 256})


KEV = {
    "kev-qwen35": Shape(_tiny_qwen35(5, 32, 16), shards=3, head={"temperature": 2.3510958125672174, "head_dim": 256}),
    "kev-full": Shape(_tiny_qwen35(8, 16, 24), rank=0, head={"temperature": 1.319507910772894, "head_dim": 64}),
    # kev-27b has 6 query heads for each key head, and 3 value heads for each of DeltaNet's.
    "kev-sharded": Shape(
        {**_slim_qwen35(heads=12, value_heads=6), "output_gate_type": "swish"},
        shards=3,
        rank=0,
        head={"temperature": 1.319507910772894, "head_dim": 32},
    ),
    "kev-qwen3": Shape(
        {
            "architectures": ["Qwen3ForCausalLM"],
            "model_type": "qwen3",
            **PLAIN,
            "head_dim": 32,
            "attention_bias": False,
            "rope_scaling": None,
            "sliding_window": None,
            "tie_word_embeddings": False,
        },
        shards=2,
        rank=8,
        alpha=12,
        head={"temperature": 1.75, "head_dim": 32},
    ),
    "kev-qwen25": Shape(
        {
            "architectures": ["Qwen2ForCausalLM"],
            "model_type": "qwen2",
            **PLAIN,
            "hidden_size": 96,
            "intermediate_size": 128,
            "sliding_window": 32768,
            "tie_word_embeddings": True,
        }
    ),
    "0.8b": _full_size(
        layers=24,
        shards=1,
        temperature=2.3510958125672174,
        hidden_size=1024,
        intermediate_size=3584,
        num_attention_heads=8,
        num_key_value_heads=2,
        linear_num_value_heads=16,
    ),
    "9b": _full_size(
        layers=32,
        shards=4,
        temperature=2.193649959389252,
        hidden_size=4096,
        intermediate_size=12288,
        num_attention_heads=16,
        num_key_value_heads=4,
        linear_num_value_heads=32,
    ),
}

DECIDER = {
    "decider-qwen35": Shape(
        _slim_qwen35(heads=4, value_heads=2),
        learned_tokens=720,
        head={
            "pointer_dim": 48,
            "max_length": 640,
            "temperature": 1.2,
            "temperature_by_kind": {"choice": 0.863, "score": 1.834},
            "ordinal_smoothing": 0.1,
        },
    ),
    "decider-qwen3": Shape(
        {
            "architectures": ["Qwen3ForCausalLM"],
            "model_type": "qwen3",
            **PLAIN,
            **SLIM,
            "num_hidden_layers": 2,
            "head_dim": 16,
            "tie_word_embeddings": True,
        },
        learned_tokens=720,
        head={"pointer_dim": 16},
    ),
}


def _with_layers(config: dict[str, Any], pattern: str) -> dict[str, Any]:
    """Return config with a layer of full attention for each F, and of DeltaNet for each L."""
    kinds = ["full_attention" if letter == "F" else "linear_attention" for letter in pattern]
    return {**config, "num_hidden_layers": len(kinds), "layer_types": kinds}


# The narrowest backbone. Its vocabulary has room for a token for each of 255 options' codes.
_NARROW = {**_slim_qwen35(heads=2, value_heads=2), "num_key_value_heads": 1, "intermediate_size": 32}
_D3 = {
    "format_version": 1,
    "format_id": "d3-code-readout-v1",
    "prompt": "d3",
    "temperature": 1.0,
    "attention_mode": "noncausal_full_attention",
    "pooling": "last",
    "max_length": None,
    "readout_dtype": "float32",
}

PPLX = {
    "pplx-d3": Shape(_with_layers(_NARROW, "LFF"), 720, head=_D3),
    "pplx-v1": Shape(_with_layers(_NARROW, "LF"), 720, shards=2, head={"format_version": 1, "temperature": 1.7}),
    # The smallest release: half the layers of Qwen3.5-0.8B.
    "d3-edge": Shape(_with_layers(KEV["0.8b"].config, "LLFLLFLLFFFF"), 248044, head=_D3),
}

MAPIKA = {
    "mapika-isolated": Shape(
        _with_layers(_NARROW, "LF"),
        720,
        head={
            "temperature": 1.3,
            "temperature_by_type": {"noul": 0.6, "score": 2.833},
            "isolated_levels": True,
            "neutralize_none": False,
        },
    ),
    "mapika-listed": Shape(
        {**_with_layers(_NARROW, "FL"), "tie_word_embeddings": False},
        720,
        shards=2,
        head={"temperature_by_options": {"a": 3.0, "b": -0.6, "min": 0.8}},
    ),
    "decider-0.8b": Shape(
        KEV["0.8b"].config, 248044, head={"temperature": 1.03, "isolated_levels": True, "neutralize_none": False}
    ),
}
