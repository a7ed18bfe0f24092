import pytest
import torch
from transformers import Dinov2Config, Dinov2Model

from facemodels.published.dinov2 import Dinov2
from facemodels.store.lookup import Weights


@pytest.mark.parametrize("rough", [False, True], ids=["float32", "this processor's precision"])
def test_its_features_are_those_of_transformers(tmp_path, monkeypatch, rough):
    if not rough:
        monkeypatch.setattr("facemodels.published.dinov2.has_bfloat16", lambda _device: False)
    torch.manual_seed(0)
    upstream = Dinov2Model(Dinov2Config(hidden_size=384, num_attention_heads=6, image_size=70))
    for weight in upstream.requires_grad_(False).parameters():
        weight += 0.02 * torch.randn_like(weight)  # or every bias would be 0, and every scale 1
    upstream.eval().save_pretrained(tmp_path)
    ours = Dinov2(
        torch.device("cpu"), Weights("", tmp_path / "model.safetensors", "", "unverified")
    )
    pixels = torch.randn(2, 3, 42, 42)
    found, expected = ours.class_tokens(pixels), upstream(pixels).pooler_output
    assert (found - expected).norm() < (0.01 if rough else 1e-4) * expected.norm()
    torch.testing.assert_close(ours.class_tokens(pixels[1:]), found[1:], atol=1e-4, rtol=0)
