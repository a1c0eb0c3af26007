"""Records the tokens and vectors of the sentence-transformers package, for model/bert.

usage: record_embeddings.py model/bert/testdata

It writes a tiny seeded checkpoint there, and records it and three real encoders. The texts are model-written.
"""

import string
import sys
from collections.abc import Iterator
from pathlib import Path

from safetensors.torch import save_file
from sentence_transformers import SentenceTransformer
from tokenizers import BertWordPieceTokenizer
from transformers import BertConfig, BertModel

import recording
from seeding import noise, write_json

# Each recording's model, and the prefix that its card asks for.
REAL = {
    "minilm": ("sentence-transformers/all-MiniLM-L6-v2", ""),
    "multilingual": ("sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2", ""),
    "e5": ("intfloat/e5-small-v2", "query: "),
}
PACKAGES = ["sentence-transformers", "transformers", "tokenizers", "torch"]
TEXTS = [
    "How many lanterns were sold in the harbour shop last winter?",
    "Which ferry leaves first?",
    "",
    "  Tabs\tand\nlines,\u00a0hard\u2003spaces\r\n",
    "Zoë's CAFÉ in İstanbul: ΟΔΟΣ, Straße, Ångström",
    "price>=$5.50 & (a|b)^2 ~ 10% «quoted» — dash… €7",
    "東京の天気 and 서울, привет, नमस्ते",
    "zero\u200bwidth\x00 soft\u00adhyphen \ufffd \x85 \ue000 \u0378 bell\x07",
    "a [SEP] in the text, a [mask] and an emoji 🙂",
    "x" * 100 + " " + "y" * 101,
    "unbelievably antidisestablishmentarian lanternfish",
    "the ferry leaves the harbour and " * 60,
]


def seed(folder: Path) -> None:
    letters = string.ascii_lowercase + string.digits + "οδσß"
    words = "the ferry harbour lantern how many in and leaves cafe ##ing ##er ##fish ##ly un 東 京"
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *string.punctuation, *letters]
    tokens += [f"##{letter}" for letter in letters] + words.split()
    config = BertConfig(
        vocab_size=len(tokens),
        hidden_size=24,
        intermediate_size=40,
        num_hidden_layers=2,
        num_attention_heads=3,
        max_position_embeddings=160,
    )
    config.save_pretrained(folder)
    tensors = {
        name: noise(name, tensor.shape, 0.3, 1.0 if name.endswith("LayerNorm.weight") else 0.0)
        for name, tensor in BertModel(config).state_dict().items()
    }
    save_file(tensors, folder / "model.safetensors")
    BertWordPieceTokenizer({token: i for i, token in enumerate(tokens)}).save(str(folder / "tokenizer.json"), False)
    write_json(folder / "sentence_bert_config.json", {"max_seq_length": 128})
    write_json(
        folder / "modules.json",
        [
            {"idx": i, "name": str(i), "path": path, "type": f"sentence_transformers.models.{kind}"}
            for i, (path, kind) in enumerate([("", "Transformer"), ("1_Pooling", "Pooling")])
        ],
    )


def cases(name: str, prefix: str = "") -> Iterator[dict[str, object]]:
    model = SentenceTransformer(name, device="cpu")
    vectors = model.encode([prefix + text for text in TEXTS], normalize_embeddings=True)
    for text, vector in zip(TEXTS, vectors, strict=True):
        tokens = model.tokenizer(prefix + text, truncation=True, max_length=model.max_seq_length)["input_ids"]
        yield {"text": text, "tokens": tokens, "vector": recording.floats(vector)}


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    out = Path(sys.argv[1])
    tiny = out / "tiny"
    seed(tiny)
    # The checkpoint is left with the last of these.
    for mode in ["cls_token", "mean_tokens"]:
        switches = {f"pooling_mode_{other}": other == mode for other in ["cls_token", "mean_tokens"]}
        write_json(tiny / "1_Pooling" / "config.json", {"word_embedding_dimension": 24, **switches})
        recording.write(out / f"{mode}.jsonl.gz", PACKAGES, str(tiny), cases(str(tiny)))
    for name, (repo, prefix) in REAL.items():
        recording.write(out / f"{name}.jsonl.gz", PACKAGES, repo, cases(repo, prefix))


if __name__ == "__main__":
    main()
