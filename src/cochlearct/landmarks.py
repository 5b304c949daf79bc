"""The names of sides, contents and landmarks, in the order that arrays and networks use."""

SIDES = ("left", "right")
CONTENTS = ("neither", "left", "right", "both")  # index = left + 2 * right
LANDMARKS = (
    "mastoid",
    "external_auditory_canal",
    "spine_of_henle",
    "ossicles",
    "cochlear_labyrinth",
    "internal_auditory_canal",
    "stylomastoid_foramen",
)
COCHLEA = LANDMARKS.index("cochlear_labyrinth")
