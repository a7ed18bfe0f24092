"""Train the second recogniser of the panel, on a tighter and smaller crop than the first's."""

from facemodels.embedded.models import SecondEmbeddedRecogniser
from recipes.options import parse_training
from recipes.recogniser import train_recogniser

if __name__ == "__main__":
    options = parse_training(__doc__, steps=900, rate=0.004)
    options.seed += 2_000_000  # other batches than the first's and the reagent network's
    train_recogniser(SecondEmbeddedRecogniser, options)
