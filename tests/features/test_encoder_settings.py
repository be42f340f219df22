"""An encoder's external weights, pooling and prompt, on a network that only looks tokens up."""

import hashlib
import json

import numpy as np
import pytest
from numpy.testing import assert_allclose

from ordinalkit.features.text.pretrained import TextModel, find_text_model

onnx, tokenizers = pytest.importorskip("onnx"), pytest.importorskip("tokenizers")
pytest.importorskip("onnxruntime")

WORDS = ["[UNK]", "a", "good", "bad", "query"]
VECTORS = np.random.default_rng(0).normal(size=(len(WORDS), 4)).astype(np.float32)
PROMPT = {"prompts": {"query": "query "}, "default_prompt_name": "query"}


def encoder(folder, pooling, prompts):
    tokenizer = {
        "version": "1.0",
        "added_tokens": [],
        "pre_tokenizer": {"type": "Whitespace"},
        "model": {
            "type": "WordPiece",
            "unk_token": "[UNK]",
            "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100,
            "vocab": {word: i for i, word in enumerate(WORDS)},
        },
    }
    (folder / "1_Pooling").mkdir()
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    (folder / "1_Pooling/config.json").write_text(json.dumps(pooling))
    (folder / "config_sentence_transformers.json").write_text(json.dumps(prompts))
    make, types = onnx.helper, onnx.TensorProto
    graph = make.make_graph(
        [make.make_node("Gather", ["vectors", "input_ids"], ["tokens"])],
        "lookup",
        [make.make_tensor_value_info("input_ids", types.INT64, [None, None])],
        [make.make_tensor_value_info("tokens", types.FLOAT, [None, None, 4])],
        [onnx.numpy_helper.from_array(VECTORS, "vectors")],
    )
    onnx.save(
        make.make_model(graph, ir_version=8, opset_imports=[make.make_opsetid("", 17)]),
        folder / "model.onnx",
        save_as_external_data=True,
        location="model.onnx_data",
        size_threshold=0,
    )
    return find_text_model(folder)


@pytest.mark.parametrize(
    ("pooling", "prompts", "expected"),
    [
        ({"pooling_mode_cls_token": True}, {}, VECTORS[2]),
        ({"pooling_mode": "lasttoken"}, {}, VECTORS[3]),
        ({"pooling_mode_max_tokens": True}, {}, VECTORS[2:4].max(axis=0)),
        ({"pooling_mode_weightedmean_tokens": True}, {}, (VECTORS[2] + 2 * VECTORS[3]) / 3),
        ({}, PROMPT, VECTORS[2:].mean(axis=0)),
        ({"include_prompt": False}, PROMPT, VECTORS[2:4].mean(axis=0)),
    ],
)
def test_the_declared_pooling_and_prompt_are_obeyed(pooling, prompts, expected, tmp_path):
    assert_allclose(encoder(tmp_path, pooling, prompts).embed(["good bad"])[0], expected, rtol=1e-5)


def test_a_fit_that_obeyed_no_settings_keeps_its_embeddings(tmp_path):
    encoder(tmp_path, {"pooling_mode_cls_token": True}, PROMPT)
    files = (tmp_path / name for name in ("tokenizer.json", "model.onnx"))
    digest = hashlib.sha256(b"".join(hashlib.sha256(f.read_bytes()).digest() for f in files))
    older = TextModel(str(tmp_path), f"sha256:{digest.hexdigest()}")
    assert_allclose(older.embed(["good bad"])[0], VECTORS[2:4].mean(axis=0), rtol=1e-5)


def test_changed_external_weights_are_noticed(tmp_path):
    model = encoder(tmp_path, {}, {})
    (tmp_path / "model.onnx_data").write_bytes(bytes(100))
    with pytest.raises(ValueError, match="changed since the fit"):
        model.embed(["good"])


def test_an_old_tokenizers_is_blamed_and_not_the_model(tmp_path, monkeypatch):
    monkeypatch.setattr(tokenizers, "__version__", "0.22.1")
    with pytest.raises(ImportError, match=r"tokenizers 1\.0 or later, and 0\.22\.1"):
        encoder(tmp_path, {}, {}).embed(["good"])
