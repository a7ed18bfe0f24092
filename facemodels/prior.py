"""Any unconditional diffusers `UNet2DModel` over RGB pixels, with its bottleneck open to edits."""

import json
import logging
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from diffusers import DDPMScheduler, UNet2DModel
from torch import Tensor
from torch.nn import functional

from facemodels import ddpm_checkpoint, unet_halves
from facemodels.embedded import WEIGHTS
from facemodels.errors import ModelError
from facemodels.store.hub import DIFFUSERS_WEIGHTS, loading
from facemodels.util.fingerprint import hash_file, hash_values

log = logging.getLogger("deidbench")


class UNetPrior:
    """A UNet with 3·k² input channels is taken to read k x k pixels as one cell."""

    def __init__(self, path: Path, device: torch.device) -> None:
        try:
            self._unet, scheduler, files = _load(path)
            self._patch = _check_usable(self._unet, scheduler)
        except (OSError, ValueError, RuntimeError, NotImplementedError) as error:
            raise ModelError(
                f"{path} can't serve as the diffusion prior: {error}. It must hold an "
                "unconditional diffusers UNet2DModel over RGB pixels."
            ) from error
        self._unet.eval().requires_grad_(False).to(device, memory_format=torch.channels_last)
        self._predicts = scheduler.config.prediction_type
        self.alphas_cumprod: list[float] = scheduler.alphas_cumprod.tolist()
        cells = self._unet.config.sample_size
        height, width = (cells, cells) if isinstance(cells, int) else cells
        self.size = (width * self._patch, height * self._patch)
        hashes = [hash_file(file) for file in files]
        self.fingerprint = hash_values(hashes, scheduler.betas.tolist(), self._predicts)

    @classmethod
    def embedded(cls, device: torch.device) -> "UNetPrior":
        return cls(WEIGHTS / "prior", device)

    def predict_noise(
        self, noisy: Tensor, time: int, edit: Callable[[Tensor], Tensor] | None = None
    ) -> tuple[Tensor, Tensor]:
        bottleneck, noise_from = self.encode(noisy, time)
        return noise_from(bottleneck if edit is None else edit(bottleneck)), bottleneck

    def encode(self, noisy: Tensor, time: int) -> tuple[Tensor, Callable[[Tensor], Tensor]]:
        cells = functional.pixel_unshuffle(noisy, self._patch)
        encoded = unet_halves.encode(self._unet, cells, time)
        signal, noise = self.alphas_cumprod[time] ** 0.5, (1 - self.alphas_cumprod[time]) ** 0.5

        def noise_from(bottleneck: Tensor) -> Tensor:
            # A model that also learns the variance puts it in the later channels.
            output = unet_halves.decode(self._unet, encoded, bottleneck)[:, : cells.shape[1]]
            output = functional.pixel_shuffle(output.float(), self._patch)
            if self._predicts == "v_prediction":
                output = signal * output + noise * noisy
            elif self._predicts == "sample":
                output = (noisy - signal * output) / noise
            return output

        return encoded.bottleneck, noise_from


def _load(path: Path) -> tuple[Any, Any, list[Path]]:
    """The UNet, its scheduler, and the files that the UNet was made from."""
    if path.is_file():
        with loading(path, "the diffusion prior"):
            return ddpm_checkpoint.load_unet(path), DDPMScheduler(), [path]
    _refuse_latent_pipeline(path)
    unet_folder = path / "unet" if (path / "unet/config.json").is_file() else path
    unet, weights = _load_unet(unet_folder)
    return unet, _load_scheduler(path), [unet_folder / "config.json", *weights]


def _read_json(path: Path) -> dict[str, Any]:
    return dict(json.loads(path.read_text(encoding="utf-8")))


def _refuse_latent_pipeline(folder: Path) -> None:
    # Its UNet may well have three channels, and would turn pixels into noise without complaint.
    for index in (folder / "model_index.json", folder.parent / "model_index.json"):
        if index.is_file() and {"vae", "vqvae"} & _read_json(index).keys():
            raise ValueError("it is a latent diffusion model")


def _load_unet(folder: Path) -> tuple[Any, list[Path]]:
    kind = _read_json(folder / "config.json").get("_class_name")
    if kind != "UNet2DModel":
        raise ValueError(f"its class is {kind}")
    safetensors, pickles = (sorted(folder.glob(pattern)) for pattern in DIFFUSERS_WEIGHTS)
    unet, report = UNet2DModel.from_pretrained(
        folder,
        use_safetensors=bool(safetensors),
        local_files_only=True,
        low_cpu_mem_usage=False,
        disable_mmap=True,  # or the file stays in memory beside the channels-last copy
        output_loading_info=True,
    )
    if report["missing_keys"]:  # diffusers would leave them random
        raise ValueError(f"its weights lack {sorted(report['missing_keys'])[0]}")
    return unet.float(), safetensors or pickles


def _load_scheduler(folder: Path) -> Any:
    for place in (folder / "scheduler", folder, folder.parent / "scheduler"):
        if (place / "scheduler_config.json").is_file():
            config = _read_json(place / "scheduler_config.json")
            if not {"beta_start", "trained_betas"} & config.keys():
                raise ValueError("its scheduler has no betas")
            known = DDPMScheduler().config.keys()
            return DDPMScheduler(**{k: config[k] for k in known if k in config and k[0] != "_"})
    log.warning("%s has no scheduler_config.json: assuming DDPM's linear noise schedule", folder)
    return DDPMScheduler()


def _check_usable(unet: Any, scheduler: Any) -> int:
    """The side of a cell in pixels."""
    channels = unet.config.in_channels
    patch = math.isqrt(channels // 3)
    problems = {
        f"it has {channels} input channels": 3 * patch**2 != channels
        or unet.config.out_channels not in (channels, 2 * channels),
        "it is class-conditional": unet.class_embedding is not None,
        "it has no middle block": unet.mid_block is None,
        "it has no sample_size": unet.config.sample_size is None,
        "it is a score model": unet.config.time_embedding_type == "fourier",
        f"it predicts {scheduler.config.prediction_type}": scheduler.config.prediction_type
        not in ("epsilon", "v_prediction", "sample"),
    }
    for problem, present in problems.items():
        if present:
            raise ValueError(problem)
    return patch
