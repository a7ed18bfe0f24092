FACE = (50, 45, 206, 235)  # in a portrait of 256 px


def with_face(image, change):
    changed = image.copy()
    changed.paste(change(image.crop(FACE)), FACE)
    return changed
