"""The classes that judges choose between, in the order of their probability vectors."""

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


def split_demographics(row: Iterable[float]) -> tuple[list[float], list[float], float]:
    """A `DemographicsJudge`'s row as gender and ethnicity probabilities, and the age in years."""
    *probabilities, age = map(float, row)
    return probabilities[: len(GENDERS)], probabilities[len(GENDERS) :], age
