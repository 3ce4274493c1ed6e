"""Loading a text model through sentence-transformers or transformers."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from fsqs.encoding.model_files import ModelFiles
from fsqs.errors import FsqsError
from fsqs.system.hardware import Hardware


@dataclass(frozen=True)
class LoadedModel:
    """A tokeniser, its length limit, and a function from token tensors to vectors."""

    tokenizer: Any
    max_length: int
    forward: Callable[[dict[str, Any]], Any]
    prompt: str = ""
    """The model's own default prefix."""


def load_sentence_transformer(files: ModelFiles, hardware: Hardware, max_length: int | None) -> LoadedModel:
    """Load a model with its own pooling, projection and normalisation."""
    from sentence_transformers import SentenceTransformer

    source, revision = files.location()
    model = SentenceTransformer(
        source,
        revision=revision,
        device=str(hardware.torch_device()),
        trust_remote_code=False,
        model_kwargs={"dtype": hardware.torch_dtype()},
    ).eval()
    limit = _length_limit(files, max_length, model[0].auto_model, model.max_seq_length)
    prompt = model.prompts.get(model.default_prompt_name, "")
    return LoadedModel(model.tokenizer, limit, lambda features: model(features)["sentence_embedding"], prompt)


def load_plain(files: ModelFiles, hardware: Hardware, max_length: int | None, pooling: str | None) -> LoadedModel:
    """Load a model and pool its hidden states. Its pooler is ignored: RoBERTa's is untrained."""
    from transformers import AutoTokenizer

    source, revision = files.location()
    options = {"revision": revision, "trust_remote_code": False}
    tokenizer = AutoTokenizer.from_pretrained(source, padding_side="right", **options)
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    model = files.load_model(dtype=hardware.torch_dtype())
    if model.main_input_name != "input_ids":
        raise FsqsError(f"{files.source} is not a text model. See `fsqs list encoders`.")
    model = model.get_encoder() if getattr(model.config, "is_encoder_decoder", False) else model
    model.to(hardware.torch_device()).eval()

    def forward(features: dict[str, Any]) -> Any:
        states = model(**features).last_hidden_state.float()
        if pooling == "first":
            return states[:, 0]
        mask = features["attention_mask"][..., None]
        return (states * mask).sum(1) / mask.sum(1)

    return LoadedModel(tokenizer, _length_limit(files, max_length, model, tokenizer.model_max_length), forward)


def _length_limit(files: ModelFiles, max_length: int | None, model: Any, usual: int) -> int:
    """Choose the limit in tokens. RoBERTa and its kin keep the first positions for padding."""
    table = getattr(getattr(model, "embeddings", None), "position_embeddings", None)
    padding = getattr(table, "padding_idx", None)
    positions = getattr(model.config, "max_position_embeddings", None) or 8192
    most = positions - (0 if padding is None else padding + 1)
    if max_length and max_length > most:
        raise FsqsError(f"{files.source} takes at most {most} tokens. Lower max_length.")
    return max_length or min(usual, most)
