"""`template` and `template-llm`: a new face from the description of the old one."""

import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from facemodels.generators import Sampling
from facemodels.imaging.faces import FaceInImage
from facemodels.language import Decoding
from facemodels.util.fingerprint import hash_values
from methods.base import Context, Output, Photo, Progress
from methods.template.describer import Describer
from methods.template.parameters import GenerationParameters, ProseParameters, TemplateParameters
from methods.template.record import Extractor, Record
from methods.template.vocabulary import load_vocabulary

MOST_TOKENS = 512  # the paper's limit
FEWEST_WORDS = 4  # fewer describe no face, as when a model is too small for the task
DESCRIPTION_FILE = "description.txt"
# The paper doesn't print its instruction, so this one is ours.
INSTRUCTION = (
    "These are a face analyser's scores for one portrait. Gender, emotion and ethnicity are "
    "percentages, and the attributes run from 0 (absent) to 1 (present).\n\n{record}\n\n"
    "Describe the portrait in one paragraph of plain English, as a prompt for an image generator. "
    "Give no number except the age."
)

Writer = Callable[[Record], tuple[str, list[str]]]
"""Gives a record's description, and warnings about it."""


class FromText:
    def __init__(
        self,
        extractor: Extractor,
        write: Writer,
        writer_models: Mapping[str, str],
        parameters: GenerationParameters,
        context: Context,
    ) -> None:
        self._extractor, self._write, self._seed = extractor, write, context.seed
        name = parameters.generator or context.roles["generator"]
        sampling = Sampling(parameters.steps, parameters.guidance)
        self._generator = context.loader.generator(name, sampling)
        self.models = {
            **extractor.fingerprints,
            **writer_models,
            Path(name).name: self._generator.fingerprint,
        }
        # The outputs are made to fit these classifiers' predictions, which inflates agreement.
        self.seen = sorted(extractor.fingerprints)

    def deidentify(self, photos: Sequence[Photo], progress: Progress) -> list[Output]:
        outputs = []
        for photo in photos:
            # One face at a time, since the rounding noise of a batch could change a word.
            [record] = self._extractor.records([FaceInImage(photo.image, photo.faces[0])])
            outputs.append(self._output(record))
            progress(len(outputs) / len(photos))
        return outputs

    def _output(self, record: Record) -> Output:
        text, warnings = self._write(record)
        if not text:
            raise ValueError("the description is empty")
        seed = int(hash_values(self._seed, text)[:15], 16)  # of the text, and never of the photo
        [image] = self._generator.generate([text], [seed])
        tokens = self._generator.count_tokens(text)
        if tokens > MOST_TOKENS:
            warnings.append(f"the description is longer than the paper's {MOST_TOKENS} tokens")
        if caveat := self._generator.caveat(text):
            warnings.append(caveat)
        notes = {
            "combined.json": record.model_dump_json(indent=2),
            DESCRIPTION_FILE: text,
            "generation.json": json.dumps({"seed": seed, "tokens": tokens}, indent=2),
        }
        return Output(image, notes, warnings)


def template(parameters: TemplateParameters, context: Context) -> FromText:
    describer = Describer(
        context.loader, context.roles, parameters.vocabulary, parameters.calibration
    )
    return FromText(
        describer, lambda r: (describer.text(r), []), describer.wording, parameters, context
    )


def template_llm(parameters: ProseParameters, context: Context) -> FromText:
    """The paper's ablation (its section 6.1.3). Of the vocabulary, only the margins count."""
    p, vocabulary = parameters, load_vocabulary(parameters.vocabulary)
    decoding = Decoding(p.llm_max_tokens, p.llm_temperature, p.llm_timeout)
    model = context.loader.language_model(p.llm, decoding)

    def write(record: Record) -> tuple[str, list[str]]:
        prompt = INSTRUCTION.format(record=json.dumps(record.model_dump()))
        prose, finished = model.reply(prompt, context.seed % 2**63)
        stopped = f"the language model was stopped at llm_max_tokens={p.llm_max_tokens}"
        warnings = [] if finished else [stopped]
        if finished and len(prose.split()) < FEWEST_WORDS:
            warnings.append(f"the language model answered in under {FEWEST_WORDS} words")
        return prose.strip(), warnings

    extractor = Extractor(context.loader, context.roles, vocabulary.margins)
    models = {Path(p.llm).name: model.fingerprint, "vocabulary": vocabulary.fingerprint}
    return FromText(extractor, write, models, parameters, context)
