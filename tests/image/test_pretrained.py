"""A pretrained model's vectors are its own image features. The models are tiny and random."""

import numpy as np
import pytest
import torch
import transformers as tf

import fsqs
from tests.toy import picture

IMAGES = [picture(label, "", 0, side=32) for label in "abc"]
NAMES = ["order", "my late delivery"]
SIZES = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 16}
VISION = {**SIZES, "image_size": 32, "patch_size": 8}
SQUARE = {"size": {"height": 32, "width": 32}, "do_center_crop": False}


def saved(model, processor):
    model.save_pretrained("model")
    processor.save_pretrained("model")
    return model.eval().requires_grad_(False), processor(IMAGES, return_tensors="pt")


def assert_gives(expected, version=2, **settings):
    encoder = fsqs.load_encoder("model", **settings)
    np.testing.assert_allclose(fsqs.embed(IMAGES, encoder), expected, atol=1e-4)
    assert encoder.fingerprint().get("version") == version
    return encoder


@pytest.mark.parametrize("family", ["CLIP", "Siglip", "Siglip2"])
def test_images_and_class_names_get_the_vectors_that_the_model_compares(family, tiny_model):
    tokenizer = tf.AutoTokenizer.from_pretrained(tiny_model)
    tokenizer.save_pretrained("model")
    text = {**SIZES, "vocab_size": len(tokenizer), "max_position_embeddings": 12, "bos_token_id": 0, "eos_token_id": 2}
    config = getattr(tf, f"{family}Config")(text_config=text, vision_config=VISION)
    options = {"patch_size": 8, "max_num_patches": 20} if family == "Siglip2" else SQUARE
    model, pixels = saved(tf.AutoModel.from_config(config), getattr(tf, f"{family}ImageProcessorPil")(**options))
    ids = tf.AutoTokenizer.from_pretrained("model")(
        NAMES, padding="max_length", max_length=12, return_tensors="pt"
    ).input_ids
    expected = model(input_ids=ids, **pixels)
    encoder = assert_gives(model.get_image_features(**pixels).pooler_output)
    for inputs, tower, own in ((IMAGES, encoder, "image_embeds"), (NAMES, encoder.name_encoder(), "text_embeds")):
        vectors = fsqs.embed(inputs, tower)
        np.testing.assert_allclose(vectors / np.linalg.norm(vectors, axis=1, keepdims=True), expected[own], atol=1e-4)


def test_clips_image_half_keeps_its_projection():
    model = tf.CLIPVisionModelWithProjection(tf.CLIPVisionConfig(**VISION, projection_dim=8))
    model, pixels = saved(model, tf.CLIPImageProcessorPil(**SQUARE))
    assert_gives(model(**pixels).image_embeds)


def test_beit_pools_its_patches():
    model, pixels = saved(tf.BeitModel(tf.BeitConfig(**VISION)), tf.BeitImageProcessorPil(**SQUARE))
    assert_gives(model(**pixels).pooler_output)


def test_a_masked_autoencoder_sees_every_patch():
    model, pixels = saved(tf.ViTMAEModel(tf.ViTMAEConfig(**VISION)), tf.ViTImageProcessorPil(**SQUARE))
    model.config.mask_ratio = 0.0
    assert_gives(model(**pixels).last_hidden_state[:, 0])


def test_a_plain_transformer_keeps_its_key_offers_its_layers_and_reads_no_names():
    model, pixels = saved(tf.ViTModel(tf.ViTConfig(**VISION)), tf.ViTImageProcessorPil(**SQUARE))
    with torch.no_grad():
        output = model(**pixels, output_hidden_states=True)
    assert_gives(output.hidden_states[1][:, 0], None, layer=1)
    encoder = assert_gives(output.last_hidden_state[:, 0], None)
    assert encoder.fingerprint().keys() == {"model", "revision", "image_size", "precision"}
    with pytest.raises(fsqs.FsqsError, match="can't embed class names"):
        encoder.name_encoder()
    with pytest.raises(fsqs.FsqsError, match="int8 is only for text"):
        fsqs.embed(IMAGES, fsqs.load_encoder("model", precision="int8"))
