"""Tiny models of the classes that users load. Their random weights prove wiring, and no more."""

import string

import diffusers
import torch
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

LAYERS = {
    "hidden_size": 16,
    "intermediate_size": 16,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
}
SPECIAL = {
    "bos_token": "<s>",
    "eos_token": "</s>",
    "pad_token": "<pad>",
    "unk_token": "<unk>",
}
JANUS_SPECIAL = {"boi_token": "<boi>", "eoi_token": "<eoi>", "image_token": "<image>"}
CHARACTERS = [*SPECIAL.values(), *JANUS_SPECIAL.values(), *string.printable]
IDS = {"bos_token_id": 0, "eos_token_id": 1, "pad_token_id": 2, "vocab_size": len(CHARACTERS)}


def character_tokenizer(**options):
    ids = {character: index for index, character in enumerate(CHARACTERS)}
    tokenizer = Tokenizer(models.WordLevel(ids, "<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.Split("", "isolated")
    tokenizer.decoder = decoders.Fuse()
    return transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, **SPECIAL, **options)


def clip_tokenizer():
    letters = string.ascii_lowercase + string.digits + ",.-"
    words = ["<|startoftext|>", "<|endoftext|>", *letters, *(f"{each}</w>" for each in letters)]
    ids = {word: index for index, word in enumerate(words)}
    return transformers.CLIPTokenizer(vocab=ids, merges=[], model_max_length=77)


def save_janus(folder, window=2000):
    torch.manual_seed(0)
    config = transformers.JanusConfig(
        text_config={"model_type": "llama", "max_position_embeddings": window, **LAYERS, **IDS},
        vision_config={
            "image_size": 16, "patch_size": 4, "num_image_tokens": 16, "projection_dim": 16,
            "hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2,
        },
        vq_config={
            "num_embeddings": 200, "embed_dim": 8, "latent_channels": 32, "base_channels": 32,
            "channel_multiplier": [1, 1], "num_res_blocks": 1, "projection_dim": 16,
            "image_token_embed_dim": 16,
        },
        image_token_id=CHARACTERS.index("<image>"),
    )  # fmt: skip
    model = transformers.JanusForConditionalGeneration(config)
    for name, weight in model.named_parameters():
        if weight.ndim > 1 and "vqmodel.decoder" not in name:  # or the text would hardly matter
            torch.nn.init.normal_(weight, std=0.2)
    model.save_pretrained(folder)
    chat = "<s>User: {{ messages[0].content[0].text }}{{ ' Assistant:' if add_generation_prompt }}"
    tokenizer = character_tokenizer(extra_special_tokens=JANUS_SPECIAL)
    images = transformers.JanusImageProcessor()
    transformers.JanusProcessor(images, tokenizer, chat).save_pretrained(folder)
    return folder


def save_stable_diffusion(folder):
    torch.manual_seed(0)
    unet = diffusers.UNet2DConditionModel(
        sample_size=8, block_out_channels=(8, 8), layers_per_block=1, norm_num_groups=4,
        down_block_types=("CrossAttnDownBlock2D", "DownBlock2D"), cross_attention_dim=16,
        up_block_types=("UpBlock2D", "CrossAttnUpBlock2D"), attention_head_dim=2,
    )  # fmt: skip
    diffusers.StableDiffusionPipeline(
        vae=diffusers.AutoencoderKL(block_out_channels=(8,), norm_num_groups=4),
        text_encoder=transformers.CLIPTextModel(transformers.CLIPTextConfig(**LAYERS, **IDS)),
        tokenizer=clip_tokenizer(),
        unet=unet,
        scheduler=diffusers.DDIMScheduler(steps_offset=1, clip_sample=False),
        safety_checker=None,
        feature_extractor=None,
        requires_safety_checker=False,
    ).save_pretrained(folder)
    return folder


def save_clip(folder):
    torch.manual_seed(0)
    vision = {"image_size": 32, "patch_size": 8, **LAYERS}
    config = transformers.CLIPConfig(text_config=LAYERS | IDS, vision_config=vision)
    transformers.CLIPModel(config).save_pretrained(folder)
    images = transformers.CLIPImageProcessor(size=32, crop_size=32)
    transformers.CLIPProcessor(images, clip_tokenizer()).save_pretrained(folder)
    return folder


def save_language_model(folder, context=4000):
    torch.manual_seed(0)
    config = transformers.LlamaConfig(max_position_embeddings=context, **LAYERS, **IDS)
    transformers.LlamaForCausalLM(config).save_pretrained(folder)
    character_tokenizer(chat_template="<s>{{ messages[0].content }}").save_pretrained(folder)
    return folder
