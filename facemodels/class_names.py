"""The attribute classifiers' classes, in the order of their probability vectors."""

from collections.abc import Iterable

GENDERS = ("woman", "man")
EMOTIONS = ("angry", "disgust", "fear", "happy", "sad", "surprise", "neutral")
ETHNICITIES = ("asian", "indian", "black", "white", "middle eastern", "latino hispanic")

# CelebA's 40 attributes (Liu, Luo, Wang and Tang, 2015), in the official order.
ATTRIBUTES = (
    "5_o_Clock_Shadow", "Arched_Eyebrows", "Attractive", "Bags_Under_Eyes", "Bald", "Bangs",
    "Big_Lips", "Big_Nose", "Black_Hair", "Blond_Hair", "Blurry", "Brown_Hair", "Bushy_Eyebrows",
    "Chubby", "Double_Chin", "Eyeglasses", "Goatee", "Gray_Hair", "Heavy_Makeup",
    "High_Cheekbones", "Male", "Mouth_Slightly_Open", "Mustache", "Narrow_Eyes", "No_Beard",
    "Oval_Face", "Pale_Skin", "Pointy_Nose", "Receding_Hairline", "Rosy_Cheeks", "Sideburns",
    "Smiling", "Straight_Hair", "Wavy_Hair", "Wearing_Earrings", "Wearing_Hat", "Wearing_Lipstick",
    "Wearing_Necklace", "Wearing_Necktie", "Young",
)  # fmt: skip

# CelebAMask-HQ's skin, nose, glasses, eyes, brows, mouth and lips.
FACE_CLASSES = (1, 2, 3, 4, 5, 6, 7, 10, 11, 12)
# FairFace's labels. Its nine age bands each have the age that stands for them.
AGE_BANDS = {
    "0-2": 1.0, "3-9": 6.0, "10-19": 15.0, "20-29": 25.0, "30-39": 35.0, "40-49": 45.0,
    "50-59": 55.0, "60-69": 65.0, "more than 70": 75.0,
}  # fmt: skip
ETHNICITY_OF_RACE = {
    "East Asian": "asian", "Southeast Asian": "asian", "Indian": "indian", "Black": "black",
    "White": "white", "Middle Eastern": "middle eastern", "Latino_Hispanic": "latino hispanic",
}  # fmt: skip
GENDER_OF_LABEL = {"Female": "woman", "Male": "man"}


def split_demographics(row: Iterable[float]) -> tuple[list[float], list[float], float]:
    """A `demographics` row as gender and ethnicity probabilities, and the age in years."""
    *probabilities, age = map(float, row)
    return probabilities[: len(GENDERS)], probabilities[len(GENDERS) :], age
