"""Small tokenizers with the pipelines of the real ones."""

import json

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


def _train(tokenizer: Tokenizer, size: int, alphabet: list[str]) -> None:
    trainer = trainers.BpeTrainer(vocab_size=size, initial_alphabet=alphabet, show_progress=False)
    tokenizer.train_from_iterator(english() + BOUNDARIES * 25, trainer)


def _vocabulary(tokenizer: Tokenizer) -> tuple[list[str], list[tuple[str, str]]]:
    model = json.loads(tokenizer.to_str())["model"]
    return sorted(model["vocab"], key=model["vocab"].get), [(left, right) for left, right in model["merges"]]


def _ids(tokens: list[str]) -> dict[str, int]:
    return {token: i for i, token in enumerate(dict.fromkeys(tokens))}


def _wrap(tokenizer: Tokenizer, first: str, last: str) -> None:
    tokenizer.post_processor = processors.TemplateProcessing(
        single=f"{first} $A {last}",
        pair=f"{first} $A {last} $B {last}",
        special_tokens=[(token, tokenizer.token_to_id(token)) for token in (first, last)],
    )


def modernbert(size: int) -> Tokenizer:
    """Return English Laya's pipeline: NFC, ByteLevel, and runs of spaces as added tokens."""
    tokenizer = Tokenizer(models.BPE())
    tokenizer.normalizer = normalizers.NFC()
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    _train(tokenizer, size, pre_tokenizers.ByteLevel.alphabet())
    tokenizer.add_tokens([" " * n for n in range(24, 1, -1)] + ["|||EMAIL_ADDRESS|||"])
    tokenizer.add_special_tokens(["<|endoftext|>", "[UNK]", "[CLS]", "[SEP]", "[PAD]"])
    tokenizer.add_special_tokens([AddedToken("[MASK]", lstrip=True, normalized=False)])
    tokenizer.add_tokens(["[unused0]", "[unused1]"])
    _wrap(tokenizer, "[CLS]", "[SEP]")
    return tokenizer


def mmbert(size: int) -> Tokenizer:
    """Return multilingual Laya's pipeline: Metaspace, with byte fallback."""
    tokenizer = Tokenizer(models.BPE())
    tokenizer.normalizer = normalizers.Replace(" ", "▁")
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme="always", split=True)
    tokenizer.decoder = decoders.Sequence([decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse()])
    _train(tokenizer, size, [])
    learned, merges = _vocabulary(tokenizer)
    special = ["<pad>", "<eos>", "<bos>", "<unk>", "<mask>", "<start_of_turn>"]
    runs = [character * n for character in "\n\t▁" for n in range(1, 5) if character * n != "▁"]
    plain = [*runs, "<b>", "</b>"]
    vocab = _ids(special + plain + [f"<0x{byte:02X}>" for byte in range(256)] + learned)
    tokenizer.model = models.BPE(vocab, merges, unk_token="<unk>", fuse_unk=True, byte_fallback=True)
    tokenizer.add_special_tokens([AddedToken(token, lstrip=token == "<mask>", normalized=False) for token in special])
    tokenizer.add_tokens([AddedToken(token, normalized=False) for token in plain])
    _wrap(tokenizer, "<bos>", "<eos>")
    return tokenizer


def _split_into_bytes(pattern: str) -> pre_tokenizers.Sequence:
    split = pre_tokenizers.Split(Regex(pattern), "isolated")
    return pre_tokenizers.Sequence([split, pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)])


def qwen(size: int) -> Tokenizer:
    """Return Kev's pipeline, whose added tokens start at id size."""
    tokenizer = Tokenizer(models.BPE())
    tokenizer.normalizer = normalizers.NFC()
    # As with the real vocabulary, merges are learned across combining marks, at which Kev then splits.
    tokenizer.pre_tokenizer = _split_into_bytes(QWEN_SPLIT.replace(r"?\p{L}+", r"?[\p{L}\p{M}]+"))
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.post_processor = processors.ByteLevel(add_prefix_space=False, trim_offsets=False, use_regex=False)
    _train(tokenizer, size, pre_tokenizers.ByteLevel.alphabet())
    tokenizer.pre_tokenizer = _split_into_bytes(QWEN_SPLIT)
    learned, merges = _vocabulary(tokenizer)
    # The corpus cannot fill a real vocabulary. No merge leads to the fillers.
    vocab = _ids(learned + [f"unused{i}" for i in range(len(learned), size)])
    tokenizer.model = models.BPE(vocab, merges, continuing_subword_prefix="", end_of_word_suffix="")
    tokenizer.add_special_tokens([f"<|{name}|>" for name in QWEN_SPECIAL.split()])
    tokenizer.add_tokens([AddedToken(token, normalized=False) for token in QWEN_PLAIN.split()])
    tokenizer.add_special_tokens(QWEN_AUDIO.split())
    return tokenizer
