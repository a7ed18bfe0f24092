import torch
from transformers import Dinov2Config, Dinov2Model

from facemodels.published.dinov2 import Dinov2
from facemodels.store.lookup import Weights


def test_its_features_are_those_of_transformers(tmp_path):
    torch.manual_seed(0)
    upstream = Dinov2Model(Dinov2Config(hidden_size=384, num_attention_heads=6, image_size=70))
    for weight in upstream.requires_grad_(False).parameters():
        weight += 0.02 * torch.randn_like(weight)  # or every bias would be 0, and every scale 1
    upstream.eval().save_pretrained(tmp_path)
    ours = Dinov2(
        torch.device("cpu"), Weights("", tmp_path / "model.safetensors", "", "unverified")
    )
    pixels = torch.randn(2, 3, 42, 42)
    torch.testing.assert_close(
        ours.class_tokens(pixels), upstream(pixels).pooler_output, atol=1e-3, rtol=0
    )
