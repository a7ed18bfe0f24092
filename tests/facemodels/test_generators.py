"""The loading and sampling code of the large generators, on tiny models of their classes."""

import logging

import pytest
import torch
from diffusers import StableDiffusionPipeline
from safetensors.torch import load_file, save_file
from transformers import CLIPTokenizer, JanusForConditionalGeneration, JanusProcessor

from facemodels.errors import ModelError
from facemodels.generators import Sampling
from facemodels.imaging.tensors import to_images
from facemodels.loader import ModelLoader
from tests import tiny_models


@pytest.fixture(scope="module")
def janus(tmp_path_factory):
    return tiny_models.save_janus(tmp_path_factory.mktemp("janus"), window=100)


@pytest.fixture(scope="module")
def pipeline(tmp_path_factory):
    return tiny_models.save_stable_diffusion(tmp_path_factory.mktemp("pipeline"))


@pytest.fixture(params=["janus", "pipeline"])
def generator(request, loader):
    sampling = Sampling(steps=2 if request.param == "pipeline" else None)
    return loader.generator(str(request.getfixturevalue(request.param)), sampling)


def test_an_image_depends_on_its_text_and_seed_alone(generator):
    state = torch.get_rng_state()
    first, reseeded, reworded, again = generator.generate(
        ["a man", "a man", "an old woman", "a man"], [1, 2, 1, 1]
    )
    assert first.mode == "RGB"
    assert reseeded != first == again != reworded
    assert torch.equal(state, torch.get_rng_state())


def test_a_text_is_reported_exactly_when_it_is_cut(generator):
    def draw(text, seed=0):
        return generator.generate([text], [seed])

    fits = "a" * next(n for n in range(200) if generator.caveat("a" * (n + 1)))
    assert "cut to the" in generator.caveat(fits + "b")
    assert any(draw(fits[:-1] + "b", seed) != draw(fits, seed) for seed in range(10))
    assert draw(fits + "bb") == draw(fits + "cc")


def test_a_window_that_a_pipeline_does_not_declare_is_found(pipeline, loader, monkeypatch, caplog):
    tokenise = CLIPTokenizer.__call__

    def cut_early(self, text, **options):
        return tokenise(
            self, text, **options | ({"max_length": 20} if "max_length" in options else {})
        )

    monkeypatch.setattr(CLIPTokenizer, "__call__", cut_early)
    monkeypatch.setattr(logging.getLogger("diffusers"), "propagate", True)
    generator = loader.generator(str(pipeline), Sampling(steps=1))
    caplog.clear()
    generator.generate(["a" * 18, "a" * 19, "z" * 100], [0, 0, 0])
    assert generator.caveat("a" * 18) is None
    assert "cut to the 20 tokens" in generator.caveat("a" * 19)
    assert "zzz" not in caplog.text


@torch.no_grad()
def test_janus_samples_as_the_published_algorithm_does(janus, loader):
    """Guidance 5 against a padded prompt, temperature 1, and every token a candidate."""
    model = JanusForConditionalGeneration.from_pretrained(janus).eval()
    tokenizer = JanusProcessor.from_pretrained(janus).tokenizer
    ids = torch.tensor([tokenizer.encode("<s>User: a man Assistant:<boi>")] * 2)
    ids[1, 1:-1] = tokenizer.pad_token_id
    embedded, drawn = model.get_input_embeddings()(ids), []
    torch.manual_seed(7)
    for _ in range(16):
        hidden = model.model.language_model(inputs_embeds=embedded).last_hidden_state[:, -1]
        told, untold = model.model.generation_head(hidden)
        drawn.append(torch.multinomial((untold + 5 * (told - untold)).softmax(0)[None], 1))
        following = model.prepare_embeddings_for_image_generation(drawn[-1].repeat(2, 1))
        embedded = torch.cat([embedded, following], dim=1)
    expected = to_images(model.model.vqmodel.decode(torch.cat(drawn, dim=1)))
    assert loader.generator(str(janus), Sampling()).generate(["a man"], [7]) == expected


def test_an_image_that_the_safety_checker_withholds_is_a_failure(pipeline, loader, monkeypatch):
    monkeypatch.setattr(
        StableDiffusionPipeline, "run_safety_checker", lambda self, image, *_: (image * 0, [True])
    )
    with pytest.raises(RuntimeError, match="withheld"):
        loader.generator(str(pipeline), Sampling(steps=1)).generate(["a man"], [0])


def test_weights_that_janus_lacks_are_never_left_random(tmp_path, loader):
    path = tiny_models.save_janus(tmp_path / "janus") / "model.safetensors"
    weights = load_file(path)
    del weights[max(weights)]
    save_file(weights, path)
    with pytest.raises(ModelError, match="its weights lack"):
        loader.generator("janus", Sampling())


def test_what_is_no_generator_is_refused(tmp_path, janus, monkeypatch):
    offline = ModelLoader(offline=True)
    for name, sampling, message in [
        (tiny_models.save_clip(tmp_path / "clip"), Sampling(), "can't serve as Janus-Pro"),
        ("nobody/nothing", Sampling(), "not a folder, and is not available"),
        (janus, Sampling(steps=3), "Leave `steps` unset"),
        (janus, Sampling(guidance=1), "above 1"),
    ]:
        with pytest.raises(ModelError, match=message):
            offline.generator(str(name), sampling)
    monkeypatch.setattr("facemodels.util.extras.find_spec", lambda name: None)
    with pytest.raises(ModelError, match="`paper` extra"):
        offline.generator(str(janus), Sampling())
