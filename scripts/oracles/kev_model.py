"""A Kev checkpoint on transformers and peft."""

from pathlib import Path

import torch
from huggingface_hub import snapshot_download
from peft import PeftModel
from tokenizers import Tokenizer
from transformers import AutoModel, AutoModelForCausalLM

from kev_rows import Branch


def _folder(checkpoint: str) -> Path:
    folder = Path(checkpoint)
    if not folder.is_dir():
        repo, _, revision = checkpoint.partition("@")
        patterns = ["*.json", "*.safetensors", "head.pt"]
        try:
            folder = Path(snapshot_download(repo, revision=revision or None, allow_patterns=patterns))
        except (OSError, ValueError) as error:
            cause = str(error).strip().partition("\n")[0]
            raise SystemExit(f"{checkpoint} is not a folder, and the Hub did not give it: {cause}") from error
    if not (folder / "head.pt").is_file():
        raise SystemExit(f"{checkpoint} has no head.pt; name a Kev checkpoint")
    return folder


class Kev:
    """The tokenizer, backbone and pointer head of a folder or of owner/repo[@revision]."""

    def __init__(self, checkpoint: str, dtype: torch.dtype, merge: bool) -> None:
        folder = _folder(checkpoint)
        stored = torch.load(folder / "head.pt", map_location="cpu", weights_only=True)
        if stored.get("option_isolation") or stored.get("special_embeddings"):
            raise SystemExit(f"{checkpoint} uses a research mode, which the oracle does not compute")
        self.tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self.temperature: float = stored.get("temperature", 1.0)
        self.head = {name: tensor.float() for name, tensor in stored["head"].items()}

        # Eager attention is upstream's choice on a CPU.
        settings = {"dtype": dtype, "attn_implementation": "eager", "output_loading_info": True}
        if stored.get("weights", "lora") == "full":
            self.backbone, loading = AutoModel.from_pretrained(folder, **settings)
        else:
            base = folder / stored["base"] if (folder / stored["base"]).is_dir() else stored["base"]
            whole, loading = AutoModelForCausalLM.from_pretrained(
                base, revision=stored.get("base_revision"), **settings
            )
            adapted = PeftModel.from_pretrained(whole.model, str(folder), torch_device="cpu")
            # The adapter's layers are put into the backbone itself, so the wrapper can go.
            self.backbone = adapted.merge_and_unload() if merge else adapted.get_base_model()
        # transformers would fill a missing tensor with noise and carry on.
        if loading["missing_keys"]:
            raise SystemExit(f"{checkpoint} lacks the tensor {min(loading['missing_keys'])}")
        self.backbone.eval().requires_grad_(False)

    def logits(self, hidden: torch.Tensor, branch: Branch) -> torch.Tensor:
        """Point from a branch's last token at its options, given its hidden states. No temperature is applied."""
        hidden = hidden.float()
        query = torch.nn.functional.linear(hidden[len(branch.tokens) - 1], self.head["q.weight"], self.head["q.bias"])
        keys = torch.nn.functional.linear(hidden[branch.markers], self.head["k.weight"], self.head["k.bias"])
        return keys @ query / len(query) ** 0.5

    def probabilities(self, logits: torch.Tensor) -> torch.Tensor:
        return torch.softmax(logits / self.temperature, dim=0)
