"""A small tokenizer with the pipeline of the real Kev's and Decider's."""

import json
import string
from collections.abc import Sequence

from tokenizers import AddedToken, Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, processors, trainers

from corpus import SCRIPTS, english

QWEN_SPLIT = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
QWEN_SPECIAL = (
    "endoftext im_start im_end object_ref_start object_ref_end box_start box_end quad_start quad_end "
    "vision_start vision_end vision_pad image_pad video_pad"
)
QWEN_PLAIN = (
    "<tool_call> </tool_call> <|fim_prefix|> <|fim_middle|> <|fim_suffix|> <|fim_pad|> <|repo_name|> <|file_sep|> "
    "<tool_response> </tool_response> <think> </think>"
)
QWEN_AUDIO = "<|audio_start|> <|audio_end|> <tts_pad> <tts_text_bos> <tts_text_eod> <tts_text_bos_single> <|audio_pad|>"

# Splitting text wrongly shows in the ids only if some merge crosses the place.
BOUNDARIES = [SCRIPTS["marks"], SCRIPTS["contractions"], "a\n\n  - b:\n    c.\n", "12 2015 é"]


def _train(tokenizer: Tokenizer, size: int, texts: Sequence[str]) -> None:
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(vocab_size=size, initial_alphabet=alphabet, show_progress=False)
    tokenizer.train_from_iterator([*english(), *BOUNDARIES * 25, *texts], trainer)


def _vocabulary(tokenizer: Tokenizer) -> tuple[list[str], list[tuple[str, str]]]:
    model = json.loads(tokenizer.to_str())["model"]
    return sorted(model["vocab"], key=model["vocab"].get), [(left, right) for left, right in model["merges"]]


def _ids(tokens: list[str]) -> dict[str, int]:
    return {token: i for i, token in enumerate(dict.fromkeys(tokens))}


def _split_into_bytes(pattern: str) -> pre_tokenizers.Sequence:
    split = pre_tokenizers.Split(Regex(pattern), "isolated")
    return pre_tokenizers.Sequence([split, pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)])


def qwen(size: int, texts: Sequence[str] = ()) -> Tokenizer:
    """Return Qwen's pipeline, whose added tokens start at id size. It learns from texts too."""
    tokenizer = Tokenizer(models.BPE())
    tokenizer.normalizer = normalizers.NFC()
    # As with the real vocabulary, merges are learned across combining marks, at which Kev then splits.
    tokenizer.pre_tokenizer = _split_into_bytes(QWEN_SPLIT.replace(r"?\p{L}+", r"?[\p{L}\p{M}]+"))
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.post_processor = processors.ByteLevel(add_prefix_space=False, trim_offsets=False, use_regex=False)
    _train(tokenizer, size, texts)
    tokenizer.pre_tokenizer = _split_into_bytes(QWEN_SPLIT)
    learned, merges = _vocabulary(tokenizer)
    # The corpus cannot fill a real vocabulary. No merge leads to the fillers.
    vocab = _ids(learned + [f"unused{i}" for i in range(len(learned), size)])
    tokenizer.model = models.BPE(vocab, merges, continuing_subword_prefix="", end_of_word_suffix="")
    tokenizer.add_special_tokens([f"<|{name}|>" for name in QWEN_SPECIAL.split()])
    tokenizer.add_tokens([AddedToken(token, normalized=False) for token in QWEN_PLAIN.split()])
    tokenizer.add_special_tokens(QWEN_AUDIO.split())
    return tokenizer


def with_codes(size: int, prompt: str) -> tuple[Tokenizer, list[str]]:
    """Return qwen, having learned a prompt and the options' codes, and the 255 of those that are one token."""
    letters = string.ascii_uppercase
    candidates = [*letters, *(first + second for first in letters for second in letters)]
    # As in the real vocabulary, some early pairs are not one token.
    learned = [code for code in candidates if code[-1] != "Q"][:260]
    tokenizer = qwen(size, [*learned * 200, *[prompt] * 25])
    return tokenizer, [code for code in candidates if len(tokenizer.encode(code).ids) == 1][:255]
